#nullable enable
using System;

namespace Waystride
{
    /// <summary>A place in a scene, in metres. The ground is the x-z plane, with y up.</summary>
    public readonly struct Vec3 : IEquatable<Vec3>
    {
        /// <summary>A vector of three parts.</summary>
        public Vec3(double x, double y, double z)
        {
            X = x;
            Y = y;
            Z = z;
        }

        /// <summary>The origin.</summary>
        public static Vec3 Zero => default;

        /// <summary>Along the ground.</summary>
        public double X { get; }

        /// <summary>Up.</summary>
        public double Y { get; }

        /// <summary>Along the ground.</summary>
        public double Z { get; }

        /// <summary>Its place on the ground plane.</summary>
        public Vec2 XZ => new Vec2(X, Z);

        /// <summary>Its length.</summary>
        public double Length => Math.Sqrt(Dot(this));

        /// <summary>Whether no part is infinite or NaN.</summary>
        public bool IsFinite => double.IsFinite(X) && double.IsFinite(Y) && double.IsFinite(Z);

        /// <summary>The dot product.</summary>
        public double Dot(Vec3 other) => X * other.X + Y * other.Y + Z * other.Z;

        /// <summary>The distance to another place.</summary>
        public double Distance(Vec3 other) => (this - other).Length;

        /// <summary>The distance to another place on the ground plane.</summary>
        public double GroundDistance(Vec3 other) => XZ.Distance(other.XZ);

        /// <summary>The same place at another height.</summary>
        public Vec3 WithY(double y) => new Vec3(X, y, Z);

        /// <summary>The point at a fraction of a segment. It keeps an unchanging coordinate exact.</summary>
        internal static Vec3 Between(Vec3 from, Vec3 to, double fraction) => fraction >= 1 ? to : from + (to - from) * fraction;

        /// <summary>The fraction of a segment that is nearest to a point on the ground plane.</summary>
        internal static double NearestFraction(Vec3 from, Vec3 to, Vec3 point)
        {
            Vec2 along = (to - from).XZ;
            double squared = along.LengthSquared;
            return squared > 0 ? Num.Clamp((point - from).XZ.Dot(along) / squared, 0, 1) : 0;
        }

        /// <summary>The sum.</summary>
        public static Vec3 operator +(Vec3 a, Vec3 b) => new Vec3(a.X + b.X, a.Y + b.Y, a.Z + b.Z);

        /// <summary>The difference.</summary>
        public static Vec3 operator -(Vec3 a, Vec3 b) => new Vec3(a.X - b.X, a.Y - b.Y, a.Z - b.Z);

        /// <summary>Scales it up.</summary>
        public static Vec3 operator *(Vec3 a, double factor) => new Vec3(a.X * factor, a.Y * factor, a.Z * factor);

        /// <summary>Scales it down.</summary>
        public static Vec3 operator /(Vec3 a, double divisor) => new Vec3(a.X / divisor, a.Y / divisor, a.Z / divisor);

        /// <summary>Whether all parts are exactly equal.</summary>
        public static bool operator ==(Vec3 a, Vec3 b) => a.X == b.X && a.Y == b.Y && a.Z == b.Z;

        /// <summary>Whether any part differs.</summary>
        public static bool operator !=(Vec3 a, Vec3 b) => !(a == b);

        /// <inheritdoc/>
        public bool Equals(Vec3 other) => X.Equals(other.X) && Y.Equals(other.Y) && Z.Equals(other.Z);

        /// <inheritdoc/>
        public override bool Equals(object? obj) => obj is Vec3 other && Equals(other);

        /// <inheritdoc/>
        public override int GetHashCode() => HashCode.Combine(X, Y, Z);

        /// <summary>To the centimetre, in any culture.</summary>
        public override string ToString() => FormattableString.Invariant($"({X:0.##}, {Y:0.##}, {Z:0.##})");
    }
}
