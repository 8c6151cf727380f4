#nullable enable
using System;
using System.Collections.Generic;
using Waystride.Maps;
using Waystride.Movement;

namespace Waystride
{
    // Fits routes to the terrain as the server does, and ends them at obstacles.
    public sealed partial class Route
    {
        /// <summary>The most points that a route may have after the terrain's heights are added. The rest is cut off.</summary>
        private const int MaxLaidPoints = 1024;

        /// <summary>How far before an obstacle a route ends, in metres.</summary>
        private const double Clearance = 0.05;

        /// <summary>
        /// A buffer that is reused between calls, because joystick control computes heights on every frame. It holds the
        /// points of one line.
        /// </summary>
        [ThreadStatic]
        private static List<Vec3>? _draped;

        /// <summary>
        /// A straight route at the terrain's heights. If the strict sweep does not reach the end, the route has only its
        /// start point.
        /// </summary>
        internal static Route Draped(Vec3 start, Vec3 end, Passage passage, Terrain terrain)
        {
            List<Vec3> way = _draped ??= new List<Vec3>();
            way.Clear();
            if (terrain.IsFlat)
            {
                way.Add(end);
            }
            else
            {
                terrain.Drape(start, end, passage, way);
            }
            return new Route(start, passage.IsFly, way);
        }

        /// <summary>
        /// The part of a route that the terrain and the rules' limits allow, and whether that is the whole route.
        /// </summary>
        internal static Route Lay(Vec3 start, List<Vec3> rest, Passages passages, Ground ground, out bool whole)
        {
            var route = new Route(start, passages.First.IsFly);
            var tracer = new Tracer(ground.Terrain, ground.Rules.WallTolerance);
            bool asAsked = true;
            whole = true;
            for (int i = 0; whole && i < rest.Count; i++)
            {
                double room = Num.Max(ground.Rules.MaxRouteLength - route.Length, 0);
                double needed = Measure(rest[i] - route.End, route.IsFlown).Length;
                bool fits = needed <= room;
                Vec3 to = Wire.Round(fits ? rest[i] : Vec3.Between(route.End, rest[i], room / needed));
                whole = i + 1 < ground.Rules.MaxRoutePoints && route.LayTo(to, passages, tracer, ground.Terrain, out asAsked) && fits;
            }
            whole &= asAsked;
            return route;
        }

        /// <summary>
        /// The distance at which a route must end because of an obstacle. Only the part after <c>from</c> is checked.
        /// </summary>
        internal double? Stop(double from, Terrain terrain)
        {
            for (var legs = new Legs(this, from, double.PositiveInfinity); terrain.HasObstacles && legs.MoveNext(out Leg leg);)
            {
                if (terrain.Obstruction(leg.From, leg.To) is double fraction)
                {
                    return Num.Max(leg.Start + leg.Length * fraction - Clearance, from);
                }
            }
            return null;
        }

        /// <summary>Extends the route towards a point. Returns whether more points may be added after it.</summary>
        private bool LayTo(Vec3 to, Passages passages, Tracer tracer, Terrain terrain, out bool asAsked)
        {
            double room = passages.Metres - Length, length = End.GroundDistance(to);
            bool reached = room > 0 && room < length
                ? Trace(tracer, Wire.Round(Vec3.Between(End, to, room / length)), passages.First) && Trace(tracer, to, passages.Then)
                : Trace(tracer, to, passages.At(Length));
            // The storey that a unit reaches depends on the floors along the line. It cannot go straight up to another
            // storey.
            asAsked = !terrain.HasStoreys || terrain.OnOneFloor(End, End.WithY(to.Y));
            return reached && (asAsked || length > 0.02) && _count <= MaxLaidPoints;
        }

        private bool Trace(Tracer tracer, Vec3 to, Passage passage)
        {
            bool reached = tracer.Trace(End, to, passage, out List<Vec3> way);
            Extend(way);
            return reached;
        }
    }
}
