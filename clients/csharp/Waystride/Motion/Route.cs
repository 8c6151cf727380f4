#nullable enable
using System;
using System.Collections.Generic;
using Waystride.V1;

namespace Waystride
{
    /// <summary>
    /// A line through one or more points. Distances along it are in metres. They are measured on the ground plane, unless
    /// the route is flown.
    /// </summary>
    public sealed partial class Route
    {
        // Only the code that makes a route extends it, so a finished one can be shared.
        private (Vec3 Position, double Distance)[] _points;
        private int _count;

        internal Route(Vec3 start, bool flown, IReadOnlyList<Vec3>? rest = null)
        {
            _points = new (Vec3, double)[1 + (rest?.Count ?? 1)];
            _points[_count++] = (start, 0);
            IsFlown = flown;
            if (rest != null)
            {
                Extend(rest);
            }
        }

        /// <summary>The first point.</summary>
        public Vec3 Start => _points[0].Position;

        /// <summary>The last point.</summary>
        public Vec3 End => _points[_count - 1].Position;

        /// <summary>The distance from the first point to the last.</summary>
        public double Length => _points[_count - 1].Distance;

        internal bool IsFlown { get; }

        /// <summary>The position at a distance along the route, or the nearer end if it is beyond either.</summary>
        public Vec3 Position(double distance)
        {
            int index = Passed(distance);
            return index + 1 < _count
                ? Vec3.Between(_points[index].Position, _points[index + 1].Position, Num.Max(Fraction(index, distance), 0))
                : End;
        }

        /// <summary>
        /// The direction of travel at a distance, or null if there is none. At the end, it is the direction of the last
        /// leg.
        /// </summary>
        public Vec2? Direction(double distance)
        {
            int index = Math.Min(Passed(distance), _count - 2);
            return index < 0 ? null : (_points[index + 1].Position - _points[index].Position).XZ.TryNormalize();
        }

        /// <summary>The points of the part between two distances. The result always includes the point at <c>from</c>.</summary>
        public List<Vec3> Points(double from, double to)
        {
            var points = new List<Vec3> { Position(from) };
            for (int i = Passed(from) + 1; i < _count && _points[i].Distance <= to; i++)
            {
                points.Add(_points[i].Position);
            }
            if (from < to && to < Length && _points[Passed(to)].Distance < to)
            {
                points.Add(Position(to));
            }
            return points;
        }

        /// <summary>The route of a motion, from its complete x, y, z triples. Null if it has none.</summary>
        internal static Route? Of(UnitMotion motion)
        {
            if (motion.Route.Count < 3)
            {
                return null;
            }
            var route = new Route(motion.Route.PointAt(0), motion.Gait == Gait.Fly);
            for (int i = 1; i < motion.Route.Count / 3; i++)
            {
                route.Extend(motion.Route.PointAt(i));
            }
            return route;
        }

        /// <summary>The same route, ending at a distance.</summary>
        internal Route Cut(double distance)
        {
            if (!(distance < Length))
            {
                return this;
            }
            var cut = (Route)MemberwiseClone();
            cut._count = Passed(distance) + 1;
            cut._points = _points.AsSpan(0, cut._count).ToArray();
            cut.Extend(Position(distance));
            return cut;
        }

        /// <summary>
        /// The distance at which the route passes closest to a point. If several passes are about equally close, it is the
        /// first.
        /// </summary>
        internal double Nearest(Vec3 point)
        {
            double nearest = 0, least = double.PositiveInfinity;
            for (var legs = new Legs(this, 0, double.PositiveInfinity); legs.MoveNext(out Leg leg);)
            {
                double distance = leg.Start + leg.Length * Vec3.NearestFraction(leg.From, leg.To, point);
                double miss = Position(distance).GroundDistance(point) + 0.01 * distance;
                if (miss < least)
                {
                    (nearest, least) = (distance, miss);
                }
            }
            return nearest;
        }

        /// <summary>
        /// The part of an offset that counts as distance: all of it for a flown route, and otherwise only x and z.
        /// </summary>
        internal static Vec3 Measure(Vec3 offset, bool flown) => flown ? offset : offset.WithY(0);

        private void Extend(IReadOnlyList<Vec3> points)
        {
            for (int i = 0; i < points.Count; i++)
            {
                Extend(points[i]);
            }
        }

        /// <summary>
        /// Adds a point, unless it repeats the previous one. A vertical drop off a ledge is kept, and adds no distance.
        /// </summary>
        private void Extend(Vec3 position)
        {
            double step = Measure(position - End, IsFlown).Length;
            if (step > 1e-6 || (_count > 1 && Math.Abs(position.Y - End.Y) > 0.005))
            {
                if (_count == _points.Length)
                {
                    Array.Resize(ref _points, 2 * _count);
                }
                _points[_count] = (position, step > 1e-6 ? Length + step : Length);
                _count++;
            }
        }

        /// <summary>The index of the last point at or before a distance.</summary>
        private int Passed(double distance)
        {
            int low = 0, high = _count;
            while (low < high)
            {
                int middle = (low + high) / 2;
                (low, high) = _points[middle].Distance <= distance ? (middle + 1, high) : (low, middle);
            }
            return Math.Max(low - 1, 0);
        }

        private double Fraction(int index, double distance) =>
            (distance - _points[index].Distance) / (_points[index + 1].Distance - _points[index].Distance);

        /// <summary>One straight piece of a route.</summary>
        internal readonly struct Leg
        {
            public readonly Vec3 From, To;

            /// <summary>The distance along the route at <see cref="From"/>.</summary>
            public readonly double Start;
            public readonly double Length;

            public Leg(Vec3 from, Vec3 to, double start, double length) => (From, To, Start, Length) = (from, to, start, length);
        }

        /// <summary>The legs between two distances, the first and last trimmed to fit.</summary>
        internal struct Legs
        {
            private readonly Route _route;
            private readonly double _from, _to;
            private int _next;

            public Legs(Route route, double from, double to) => (_route, _from, _to, _next) = (route, from, to, route.Passed(from));

            public bool MoveNext(out Leg leg)
            {
                (Vec3 Position, double Distance)[] points = _route._points;
                while (_next + 1 < _route._count && points[_next].Distance < _to)
                {
                    int i = _next++;
                    double start = Num.Max(points[i].Distance, _from), end = Num.Min(points[i + 1].Distance, _to);
                    if (start < end)
                    {
                        Vec3 a = points[i].Position, b = points[i + 1].Position;
                        leg = new Leg(Vec3.Between(a, b, _route.Fraction(i, start)), Vec3.Between(a, b, _route.Fraction(i, end)), start, end - start);
                        return true;
                    }
                }
                leg = default;
                return false;
            }
        }
    }
}
