#nullable enable

namespace Waystride.Maps
{
    /// <summary>How a unit gets from one cell to the next. The default is <see cref="Walk"/>.</summary>
    public readonly struct Passage
    {
        private readonly Kind _kind;

        private Passage(Kind kind, double top)
        {
            _kind = kind;
            Top = top;
        }

        private enum Kind
        {
            Walk,
            Drop,
            Jump,
            Fly,
        }

        /// <summary>Up or down by one step at most. A ledge blocks the unit as a wall does.</summary>
        public static Passage Walk => default;

        /// <summary>As a walk, and also down off a ledge of any height.</summary>
        public static Passage Drop => new Passage(Kind.Drop, 0);

        /// <summary>Along the line itself, wherever it has headroom.</summary>
        public static Passage Fly => new Passage(Kind.Fly, double.PositiveInfinity);

        /// <summary>The highest y that a unit in the air can reach.</summary>
        internal double Top { get; }

        internal bool IsWalk => _kind == Kind.Walk;

        internal bool IsDrop => _kind == Kind.Drop;

        internal bool IsFly => _kind == Kind.Fly;

        internal bool IsOnFoot => IsWalk || IsDrop;

        /// <summary>Through the air, over or onto any floor up to a y.</summary>
        public static Passage Jump(double top) => new Passage(Kind.Jump, top);
    }
}
