#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;

namespace Waystride.Maps
{
    // Finds short paths around corners, for a unit that went around one between two reports.
    public sealed partial class Terrain
    {
        /// <summary>The most corners that a search considers.</summary>
        private const int MaxCorners = 16;

        /// <summary>The shortest clear way between two positions, if one is at most <paramref name="limit"/> metres long.</summary>
        internal List<Vec3>? Detour(Vec3 from, Vec3 to, double limit, Passage passage)
        {
            // Dijkstra's algorithm. There are so few points that a linear scan replaces the priority queue.
            var waiting = new List<(Vec3 Point, double Best, List<Vec3>? Before)>();
            foreach (Vec3 point in CornersBetween(from, to, limit).Append(to))
            {
                waiting.Add((point, double.PositiveInfinity, null));
            }
            var (at, walked, way) = (from, 0.0, new List<Vec3>());
            while (waiting.Count > 0)
            {
                int nearest = 0;
                for (int i = 0; i < waiting.Count; i++)
                {
                    double length = walked + at.GroundDistance(waiting[i].Point);
                    if (length < waiting[i].Best && length <= limit && Leads(at, waiting[i].Point, passage))
                    {
                        waiting[i] = (waiting[i].Point, length, new List<Vec3>(way));
                    }
                    nearest = waiting[i].Best < waiting[nearest].Best ? i : nearest;
                }
                (Vec3 next, double best, List<Vec3>? before) = waiting[nearest];
                // Remove it by moving the last item into its place, as the server does, because the order decides ties.
                waiting[nearest] = waiting[^1];
                waiting.RemoveAt(waiting.Count - 1);
                if (before == null || !Drape(before.Count > 0 ? before[^1] : from, next, passage, before))
                {
                    return null;
                }
                if (next == to)
                {
                    return before;
                }
                (at, walked, way) = (before[^1], best, before);
            }
            return null;
        }

        /// <summary>Points just outside the convex corners that a path of at most <c>limit</c> metres could touch.</summary>
        private IEnumerable<Vec3> CornersBetween(Vec3 from, Vec3 to, double limit)
        {
            var points = new List<Vec3>();
            foreach (Cell wall in Grid.CellsNear(((from + to) * 0.5).XZ, limit / 2.0))
            {
                int? top = IfOpen(FloorIn(wall, to.Y))?.Span.FloorCm;
                bool juts = false;
                for (int side = 0; side < Grid.Sides && !juts; side++)
                {
                    juts = StandsClear(Grid.Neighbour(wall, side), to.Y, top);
                }
                for (int n = 0; juts && n < Grid.Sides; n++)
                {
                    Vec2 corner = Grid.Corner(wall, n);
                    if (StandsAlone(wall, corner, to.Y, top))
                    {
                        points.Add(Wire.Round((corner + (corner - Grid.Centre(wall)).Normalize() * 0.02).Lift(to.Y)));
                    }
                }
            }
            double Through(Vec3 point) => from.GroundDistance(point) + point.GroundDistance(to);
            points.RemoveAll(point => !(Through(point) <= limit));
            Num.SortBy(points, points.Count, Through);
            return points.Take(MaxCorners);
        }

        private bool StandsAlone(Cell wall, Vec2 corner, double y, int? top) =>
            Grid.CellsNear(corner, 0.01).All(cell => cell == wall || StandsClear(cell, y, top));

        /// <summary>
        /// Whether a cell beside a wall is open. The corner of a ledge, whose floor is at the height <c>top</c>, is treated
        /// like the corner of a wall.
        /// </summary>
        private bool StandsClear(Cell cell, double y, int? top) =>
            IfOpen(FloorIn(cell, y)) is Floor floor && (top == null || Math.Abs(top.Value - floor.Span.FloorCm) > Body.MaxStepCm);
    }
}
