#nullable enable
using Waystride.V1;
using Cause = Waystride.V1.UnitMotion.Types.Cause;

namespace Waystride
{
    /// <summary>One motion of a unit, just as the server told it. Times are on the scene's clock.</summary>
    public sealed class Track
    {
        private uint? _rotation;

        internal Track(UnitMotion motion, Route route, ulong timeMs)
        {
            Route = route;
            StartMs = motion.HasStartMs ? motion.StartMs : timeMs;
            Speed = Wire.Metres(motion.Speed);
            Gait = motion.Gait.Known();
            Leap = motion.Leap?.Clone();
            Cause = motion.Cause >= Cause.Client && motion.Cause <= Cause.Snap ? motion.Cause : Cause.Client;
            (AgainstWall, Slide, Mount, Seat) = (motion.AgainstWall, motion.Slide, motion.Mount, motion.Seat);
            _rotation = motion.HasRotation ? motion.Rotation : (uint?)null;
        }

        /// <summary>Where it is going.</summary>
        public Route Route { get; }

        /// <summary>When it was at the route's start.</summary>
        public ulong StartMs { get; }

        /// <summary>In metres a second.</summary>
        public double Speed { get; }

        /// <summary>How it travels.</summary>
        public Gait Gait { get; }

        /// <summary>The arc that it is on, if it is in the air.</summary>
        public Leap? Leap { get; }

        /// <summary>Why it moves so.</summary>
        public Cause Cause { get; }

        /// <summary>Whether it is pushing at a wall.</summary>
        public bool AgainstWall { get; }

        /// <summary>The skid to play, from a Stop.</summary>
        public uint Slide { get; }

        /// <summary>The unit that it rides, or 0.</summary>
        public uint Mount { get; }

        /// <summary>The game's number for its seat on that.</summary>
        public uint Seat { get; }

        /// <summary>How far along its route it is at a time.</summary>
        public double Distance(double timeMs) => Num.Min(Speed * Num.Max(timeMs - StartMs, 0) / 1000.0, Route.Length);

        /// <summary>Where it is at a time.</summary>
        public Vec3 Position(double timeMs) => Route.Position(Distance(timeMs));

        /// <summary>Where it faces at a time, in degrees from +z towards +x.</summary>
        public uint Rotation(double timeMs) => _rotation ?? (Route.Direction(Distance(timeMs)) is Vec2 direction ? Wire.Heading(direction) : 0);

        /// <summary>Whether it is under way at a time.</summary>
        public bool IsMoving(double timeMs) => Speed > 0 && Distance(timeMs) < Route.Length;

        /// <summary>A unit that stands, and is not told where to face, stays as it was.</summary>
        internal void Follow(Track last)
        {
            if (Route.Length == 0)
            {
                _rotation ??= last.Rotation(StartMs);
            }
        }
    }
}
