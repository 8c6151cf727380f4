#nullable enable
using System;

namespace Waystride.Maps
{
    /// <summary>A pair of lattice coordinates or doubled coordinates.</summary>
    internal readonly struct Int2
    {
        public readonly int X;
        public readonly int Y;

        public Int2(int x, int y)
        {
            X = x;
            Y = y;
        }

        public static Int2 operator +(Int2 a, Int2 b) => new Int2(a.X + b.X, a.Y + b.Y);

        public bool Is(Int2 other) => X == other.X && Y == other.Y;
    }

    /// <summary>
    /// How a kind of grid numbers its cells. In lattice coordinates, the steps from a cell to its edge neighbours are the
    /// same everywhere on the grid. Doubled coordinates count half cells along the offset rows or columns.
    /// </summary>
    internal readonly struct Numbering
    {
        /// <summary>
        /// The limit of a cell's coordinates. It is far outside any map, and small enough that sums of coordinates fit in
        /// 32 bits.
        /// </summary>
        public const int Limit = 1 << 27;

        private static readonly Int2[] SquareSteps = { new Int2(1, 0), new Int2(0, 1), new Int2(-1, 0), new Int2(0, -1) };

        private static readonly Int2[] HexagonSteps =
        {
            new Int2(1, 0), new Int2(0, 1), new Int2(-1, 1), new Int2(-1, 0), new Int2(0, -1), new Int2(1, -1),
        };

        public readonly Layout Layout;
        private readonly bool _offsetsColumns;
        private readonly bool _pushesEven;

        public Numbering(Layout layout, bool offsetsColumns, bool pushesEven)
        {
            Layout = layout;
            _offsetsColumns = offsetsColumns;
            _pushesEven = pushesEven;
        }

        /// <summary>The lattice steps to the cells that share an edge with a cell, in order around it.</summary>
        public Int2[] EdgeSteps => Layout == Layout.Hexagonal ? HexagonSteps : SquareSteps;

        public static Int2 WithinLimit(Int2 numbers) =>
            new Int2(Math.Clamp(numbers.X, -Limit, Limit), Math.Clamp(numbers.Y, -Limit, Limit));

        /// <summary>
        /// Swaps the two coordinates if necessary, so that the offset lines are rows. Applying it twice gives the original
        /// pair.
        /// </summary>
        public Vec2 Orient(Vec2 pair) => _offsetsColumns ? new Vec2(pair.Z, pair.X) : pair;

        public Int2 Lattice(Cell cell)
        {
            Int2 numbers = WithinLimit(new Int2(cell.Col, cell.Row));
            switch (Layout)
            {
                case Layout.Staggered:
                    Int2 doubled = Doubled(numbers);
                    return new Int2((doubled.Y + doubled.X) >> 1, (doubled.Y - doubled.X) >> 1);
                case Layout.Hexagonal:
                    Int2 halves = Orient(Doubled(numbers));
                    return Orient(new Int2((halves.X - halves.Y) >> 1, halves.Y));
                default:
                    return numbers;
            }
        }

        public Cell CellOf(Int2 lattice)
        {
            Int2 at = WithinLimit(lattice);
            switch (Layout)
            {
                case Layout.Staggered:
                    return Undoubled(new Int2(at.X - at.Y, at.X + at.Y));
                case Layout.Hexagonal:
                    Int2 along = Orient(at);
                    return Undoubled(Orient(new Int2(2 * along.X + along.Y, along.Y)));
                default:
                    return new Cell(at.X, at.Y);
            }
        }

        /// <summary>The hexagon around a point that is measured from the middle of cell (0, 0).</summary>
        /// <param name="point">The point.</param>
        /// <param name="step">One doubled step each way.</param>
        /// <param name="side">The length of the sides that join two lines.</param>
        public Cell PickHexagon(Vec2 point, Vec2 step, double side)
        {
            (point, step) = (Orient(point), Orient(step));
            double line = Math.Floor(point.Z / step.Z);
            double above = Growth(point, step, side, line, out double halvesAbove);
            double below = Growth(point, step, side, line + 1, out double halvesBelow);
            Int2 doubled = above < below
                ? new Int2(Num.ToInt(halvesAbove), Num.ToInt(line))
                : new Int2(Num.ToInt(halvesBelow), Num.ToInt(line + 1));
            return Undoubled(Orient(WithinLimit(doubled)));
        }

        /// <summary>How much the nearest hexagon of a line would have to grow to reach a point.</summary>
        private static double Growth(Vec2 point, Vec2 step, double side, double line, out double halves)
        {
            // From a hexagon's side to its tip, and from its middle to its tip.
            double rise = step.Z - side, tip = step.Z - side / 2.0;
            halves = Math.Floor((point.X / step.X - line) / 2.0 + 0.5) * 2.0 + line;
            double across = Math.Abs(point.X - halves * step.X), down = Math.Abs(point.Z - line * step.Z);
            return Num.Max(across / step.X, (down + rise * across / step.X) / tip);
        }

        private Int2 Orient(Int2 pair) => _offsetsColumns ? new Int2(pair.Y, pair.X) : pair;

        private int Shift(int line) => _pushesEven ? -(line & 1) : line & 1;

        private Int2 Doubled(Int2 numbers)
        {
            Int2 along = Orient(numbers);
            return Orient(new Int2(2 * along.X + Shift(along.Y), along.Y));
        }

        private Cell Undoubled(Int2 doubled)
        {
            Int2 halves = Orient(doubled);
            Int2 numbers = Orient(new Int2((halves.X - Shift(halves.Y)) >> 1, halves.Y));
            return new Cell(numbers.X, numbers.Y);
        }
    }
}
