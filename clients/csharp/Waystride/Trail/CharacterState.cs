#nullable enable
using System;

namespace Waystride.Movement
{
    /// <summary>How a character was at one frame. Its time is on the trail's clock.</summary>
    internal struct CharacterState
    {
        public Vec3 Position, Velocity;
        public double TimeMs, Gravity;
        public bool OnFloor;
        public uint? Rotation;
        public int Pitch;

        public readonly bool IsStill => Velocity == Vec3.Zero && Gravity == 0;

        /// <summary>Where observers who were told this draw the character at a time.</summary>
        public readonly Vec3 Forecast(double timeMs)
        {
            double seconds = (timeMs - TimeMs) / 1000.0;
            return Position + Velocity.WithY(Velocity.Y - Gravity * seconds / 2.0) * seconds;
        }

        /// <summary>By how many degrees it looks another way.</summary>
        public readonly int Turn(in CharacterState other)
        {
            int yaw = Rotation == other.Rotation ? 0 : 1;
            if (Rotation is uint a && other.Rotation is uint b)
            {
                int apart = Math.Abs((int)a - (int)b);
                yaw = Math.Min(apart, 360 - apart);
            }
            return Math.Max(yaw, Math.Abs(Pitch - other.Pitch));
        }
    }
}
