#nullable enable
using System;

namespace Waystride
{
    /// <summary>A point or a direction on the ground plane, in metres.</summary>
    public readonly struct Vec2 : IEquatable<Vec2>
    {
        /// <summary>A vector of the world's x and z.</summary>
        public Vec2(double x, double z)
        {
            X = x;
            Z = z;
        }

        /// <summary>The origin, or no direction.</summary>
        public static Vec2 Zero => default;

        /// <summary>Along the world's x.</summary>
        public double X { get; }

        /// <summary>Along the world's z.</summary>
        public double Z { get; }

        /// <summary>Its length.</summary>
        public double Length => Math.Sqrt(Dot(this));

        /// <summary>Whether neither part is infinite or NaN.</summary>
        public bool IsFinite => double.IsFinite(X) && double.IsFinite(Z);

        internal double LengthSquared => Dot(this);

        /// <summary>The dot product.</summary>
        public double Dot(Vec2 other) => X * other.X + Z * other.Z;

        /// <summary>The distance to another point.</summary>
        public double Distance(Vec2 other) => (this - other).Length;

        /// <summary>The unit vector in its direction, or null if it has none.</summary>
        public Vec2? TryNormalize()
        {
            double reciprocal = 1.0 / Length;
            return double.IsFinite(reciprocal) && reciprocal > 0 ? this * reciprocal : (Vec2?)null;
        }

        /// <summary>This point at a height.</summary>
        public Vec3 Lift(double y) => new Vec3(X, y, Z);

        // Dividing by the length would differ from the server in the last bit.
        internal Vec2 Normalize() => this * (1.0 / Length);

        internal Vec2 Plus(double both) => new Vec2(X + both, Z + both);

        internal Vec2 Min(Vec2 other) => new Vec2(X < other.X ? X : other.X, Z < other.Z ? Z : other.Z);

        internal Vec2 Max(Vec2 other) => new Vec2(X > other.X ? X : other.X, Z > other.Z ? Z : other.Z);

        /// <summary>The sum.</summary>
        public static Vec2 operator +(Vec2 a, Vec2 b) => new Vec2(a.X + b.X, a.Z + b.Z);

        /// <summary>The difference.</summary>
        public static Vec2 operator -(Vec2 a, Vec2 b) => new Vec2(a.X - b.X, a.Z - b.Z);

        /// <summary>Scales it up.</summary>
        public static Vec2 operator *(Vec2 a, double factor) => new Vec2(a.X * factor, a.Z * factor);

        /// <summary>Scales it down.</summary>
        public static Vec2 operator /(Vec2 a, double divisor) => new Vec2(a.X / divisor, a.Z / divisor);

        /// <summary>Whether both parts are exactly equal.</summary>
        public static bool operator ==(Vec2 a, Vec2 b) => a.X == b.X && a.Z == b.Z;

        /// <summary>Whether either part differs.</summary>
        public static bool operator !=(Vec2 a, Vec2 b) => !(a == b);

        /// <inheritdoc/>
        public bool Equals(Vec2 other) => X.Equals(other.X) && Z.Equals(other.Z);

        /// <inheritdoc/>
        public override bool Equals(object? obj) => obj is Vec2 other && Equals(other);

        /// <inheritdoc/>
        public override int GetHashCode() => HashCode.Combine(X, Z);

        /// <summary>To the centimetre, in any culture.</summary>
        public override string ToString() => FormattableString.Invariant($"({X:0.##}, {Z:0.##})");
    }
}
