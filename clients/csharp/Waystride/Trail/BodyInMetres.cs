#nullable enable
using Waystride.V1;

namespace Waystride
{
    /// <summary>The size and the abilities that the server uses to check a character's trails, in metres and seconds.</summary>
    /// <remarks>
    /// The protocol's <see cref="CharacterBody"/> has the same values in centimetres. The names differ so that a program
    /// can use both namespaces without an alias.
    /// </remarks>
    public sealed class BodyInMetres
    {
        /// <summary>The server's default, for a scene that has no body.</summary>
        internal static readonly BodyInMetres Usual = new BodyInMetres(
            new CharacterBody { Radius = 40, Height = 180, MaxStep = 50, MaxSlope = 45, Gravity = 2000, JumpSpeed = 800 });

        private BodyInMetres(CharacterBody wire)
        {
            (Radius, Height, MaxStep) = (Wire.Metres(wire.Radius), Wire.Metres(wire.Height), Wire.Metres(wire.MaxStep));
            (Gravity, JumpSpeed, GlideSpeed) = (Wire.Metres(wire.Gravity), Wire.Metres(wire.JumpSpeed), Wire.Metres(wire.GlideSpeed));
            (MaxSlope, AirJumps) = (wire.MaxSlope, wire.AirJumps);
        }

        /// <summary>The radius of its capsule.</summary>
        public double Radius { get; }

        /// <summary>From its feet to the top of its head.</summary>
        public double Height { get; }

        /// <summary>The highest step that it walks up.</summary>
        public double MaxStep { get; }

        /// <summary>The steepest ground that it stands on, in degrees.</summary>
        public double MaxSlope { get; }

        /// <summary>Its downward acceleration in the air.</summary>
        public double Gravity { get; }

        /// <summary>Its upward speed at the start of a jump.</summary>
        public double JumpSpeed { get; }

        /// <summary>How many more times it may jump before it lands.</summary>
        public uint AirJumps { get; }

        /// <summary>The slowest that it may fall, or 0 if it cannot glide.</summary>
        public double GlideSpeed { get; }

        internal static BodyInMetres? Of(CharacterBody? wire) => wire == null ? null : new BodyInMetres(wire);
    }
}
