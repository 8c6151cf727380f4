#nullable enable
using System.Collections.Generic;

namespace Waystride.Maps
{
    /// <summary>
    /// Follows the segments of one route, bending them around the walls that they only graze. So whatever it
    /// returns passes the strict sweep.
    /// </summary>
    internal sealed class Tracer
    {
        /// <summary>The most grazed corners that one tracer bends around.</summary>
        private const int MaxBends = 256;

        private readonly Terrain _terrain;
        private readonly double _tolerance;
        private int _bendsLeft = MaxBends;

        public Tracer(Terrain terrain, double tolerance)
        {
            _terrain = terrain;
            _tolerance = tolerance;
        }

        /// <summary>
        /// Returns whether a segment reaches its end. It also gives the path along the segment at the terrain's heights,
        /// which stops at any wall.
        /// </summary>
        public bool Trace(Vec3 from, Vec3 to, Passage passage, out List<Vec3> way)
        {
            if (_terrain.IsFlat)
            {
                return Follow(from, to, passage, out way);
            }
            // Try walking first, so that a unit does not drop just because its line clips the corner of a ledge.
            List<Vec3> bends = null!;
            bool walks = passage.IsDrop && Follow(from, to, Passage.Walk, out bends) && _terrain.OnOneFloor(bends[^1], bends[^1].WithY(to.Y));
            bool reached = walks || Follow(from, to, passage, out bends);
            way = new List<Vec3>();
            foreach (Vec3 point in bends)
            {
                if (!_terrain.Drape(way.Count > 0 ? way[^1] : from, point, passage, way))
                {
                    return false;
                }
            }
            return reached;
        }

        private bool Follow(Vec3 from, Vec3 to, Passage passage, out List<Vec3> way)
        {
            Vec3 goal = _terrain.Nudge(to, !passage.IsOnFoot, _tolerance, from, passage) ?? to;
            way = new List<Vec3>();
            // The best place to stop so far if the end cannot be reached, and the number of bends that lead to it.
            (Vec3 best, int bends) = (default, -1);
            for (Vec3 at = from; ; at = way[^1])
            {
                if (!(_terrain.Sweep(at, goal, passage, out Vec3 end) is Hit hit))
                {
                    way.Add(end);
                    Straighten(from, way, passage);
                    return true;
                }
                Vec3 stop = _terrain.StopBefore(at, goal, passage, hit);
                if (bends < 0 || !(best.GroundDistance(goal) - stop.GroundDistance(goal) < _tolerance))
                {
                    (best, bends) = (stop, way.Count);
                }
                if (!(Bend(from, to, passage, way, hit.Wall) is Vec3 bend))
                {
                    way.RemoveRange(bends, way.Count - bends);
                    way.Add(best);
                    Straighten(from, way, passage);
                    return false;
                }
                way.Add(bend);
            }
        }

        /// <summary>
        /// Finds the next bend: a point beside a corner of the wall, within tolerance of the segment. Of the points that
        /// are not used yet, it takes the furthest.
        /// </summary>
        private Vec3? Bend(Vec3 from, Vec3 to, Passage passage, List<Vec3> way, Cell wall)
        {
            if (_bendsLeft == 0)
            {
                return null;
            }
            _bendsLeft--;
            Vec3 at = way.Count > 0 ? way[^1] : from;
            Vec3? best = null;
            for (int n = 0; n < _terrain.Grid.Sides; n++)
            {
                Vec2 corner = _terrain.Grid.Corner(wall, n);
                Vec3 passing = Vec3.Between(from, to, Vec3.NearestFraction(from, to, corner.Lift(0)));
                if (!(passing.XZ.Distance(corner) <= _tolerance))
                {
                    continue;
                }
                // On foot, the heights that a game gives need not be those of the floor.
                foreach (Vec3 point in _terrain.Nudges(corner.Lift(passage.IsOnFoot ? at.Y : passing.Y), 0.01))
                {
                    if (from.XZ != point.XZ && !way.Exists(old => old.XZ == point.XZ)
                        && _terrain.Cross(at, point, passage) is Vec3 end
                        && (best == null || end.GroundDistance(to) < best.Value.GroundDistance(to)))
                    {
                        best = end;
                    }
                }
            }
            return best;
        }

        /// <summary>Removes unnecessary bends, such as those along a flat wall.</summary>
        private void Straighten(Vec3 from, List<Vec3> way, Passage passage)
        {
            int kept = 0;
            for (int i = 0; i < way.Count; i++)
            {
                if (i + 1 == way.Count || !_terrain.Leads(from, way[i + 1], passage))
                {
                    from = way[kept++] = way[i];
                }
            }
            way.RemoveRange(kept, way.Count - kept);
        }
    }
}
