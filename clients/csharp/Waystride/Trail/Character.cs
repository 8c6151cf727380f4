#nullable enable

namespace Waystride
{
    /// <summary>The state of a character after one step of the engine's physics. Pass it to <see cref="Pilot.Sync"/>.</summary>
    public readonly struct Character
    {
        /// <summary>A character at a position. With no rotation, it faces its direction of movement.</summary>
        public Character(Vec3 position, bool onFloor, double? rotation = null, double pitch = 0) =>
            (Position, OnFloor, Rotation, Pitch) = (position, onFloor, rotation, pitch);

        /// <summary>Where its feet are.</summary>
        public Vec3 Position { get; }

        /// <summary>Whether it stands on something. In a 2D game it always does.</summary>
        public bool OnFloor { get; }

        /// <summary>Where it faces, in degrees from +z towards +x. With null, it faces its direction of movement.</summary>
        public double? Rotation { get; }

        /// <summary>How far up it looks, from -90 to 90 degrees.</summary>
        public double Pitch { get; }

        internal bool IsFinite => Position.IsFinite && double.IsFinite(Rotation ?? 0) && double.IsFinite(Pitch);

        /// <summary>A copy with another <see cref="Rotation"/> and <see cref="Pitch"/>.</summary>
        public Character Looking(double rotation, double pitch) => new Character(Position, OnFloor, rotation, pitch);
    }
}
