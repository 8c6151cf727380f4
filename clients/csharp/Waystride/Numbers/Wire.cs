#nullable enable
using System;
using Google.Protobuf.Collections;
using Waystride.V1;

namespace Waystride
{
    /// <summary>The protocol's limits, and conversions between its centimetres and metres.</summary>
    public static class Wire
    {
        /// <summary>The protocol version that a <see cref="Hello"/> must name.</summary>
        public const uint Version = 1;

        /// <summary>The most bytes in a <see cref="ClientFrame"/>.</summary>
        public const int MaxClientFrame = 4 << 10;

        /// <summary>The most bytes in a <see cref="ServerFrame"/>.</summary>
        public const int MaxServerFrame = 1 << 20;

        /// <summary>The most points in a <see cref="Trail"/>.</summary>
        public const int MaxTrailPoints = 32;

        /// <summary>The nearest point in whole centimetres, which the protocol can represent.</summary>
        public static Point ToPoint(this Vec3 metres) => new Point { X = Pack(metres.X), Y = Pack(metres.Y), Z = Pack(metres.Z) };

        /// <summary>A point in metres. One that is absent is the origin.</summary>
        public static Vec3 ToVec3(this Point? point) => point == null ? default : new Vec3(point.X, point.Y, point.Z) / 100.0;

        /// <summary>The wire's angle for a direction on the ground: degrees from +z towards +x.</summary>
        public static uint Heading(Vec2 direction)
        {
            int degrees = Num.ToInt(Num.Round(Math.Atan2(direction.X, direction.Z) * (180.0 / Math.PI)));
            return (uint)((degrees + 360) % 360);
        }

        /// <summary>The unit vector on the ground for one of the wire's angles.</summary>
        public static Vec2 Direction(uint heading)
        {
            double radians = heading % 360 * (Math.PI / 180.0);
            return new Vec2(Math.Sin(radians), Math.Cos(radians));
        }

        internal static Vec3 Round(Vec3 metres) => new Vec3(Pack(metres.X), Pack(metres.Y), Pack(metres.Z)) / 100.0;

        internal static uint Centimetres(double metres) => Num.ToUInt(Num.Round(metres * 100.0));

        internal static double Metres(uint centimetres) => centimetres / 100.0;

        internal static void AddPoint(this RepeatedField<int> route, Vec3 metres)
        {
            route.Add(Pack(metres.X));
            route.Add(Pack(metres.Y));
            route.Add(Pack(metres.Z));
        }

        internal static Vec3 PointAt(this RepeatedField<int> route, int index) =>
            new Vec3(route[3 * index], route[3 * index + 1], route[3 * index + 2]) / 100.0;

        /// <summary>A gait from a newer server counts as the default, as in the other SDKs.</summary>
        internal static Gait Known(this Gait gait) => gait >= Gait.Run && gait <= Gait.Fly ? gait : Gait.Run;

        private static int Pack(double metres) => Num.ToInt(Num.Round(metres * 100.0));
    }
}
