#nullable enable
using System;
using System.Collections.Generic;

namespace Waystride.Maps
{
    // Gives a straight line the heights of the floors under it. The result stays within half a unit's height of the floor
    // that the unit walks on, so the y of any point of a route identifies its storey.
    public sealed partial class Terrain
    {
        /// <summary>How far from a ledge, on its low side, a route goes straight down or up.</summary>
        private const double OffTheEdge = 0.03;

        /// <summary>
        /// A buffer that is reused between calls, because joystick control computes heights on every frame. It holds at
        /// most one line across the map.
        /// </summary>
        [ThreadStatic]
        private static List<(Span Span, double Entered)>? _swept;

        /// <summary>Adds the points after <paramref name="from"/> to a way, if the sweep lets a unit through.</summary>
        internal bool Drape(Vec3 from, Vec3 to, Passage passage, List<Vec3> way)
        {
            List<(Span Span, double Entered)> spans = _swept ??= new List<(Span, double)>();
            spans.Clear();
            if (Sweep(from, to, passage, out Vec3 end, passage.IsFly ? null : spans) != null)
            {
                return false;
            }
            double length = from.GroundDistance(to);
            var line = new Simplifier(from, Num.Max(Body.Height / 8.0, Body.MaxStep / 3.0), way);
            for (int i = 0; i + 1 < spans.Count; i++)
            {
                double entered = spans[i].Entered, border = spans[i + 1].Entered;
                Vec3 onBorder = Vec3.Between(from, end, border);
                Vec3 before = LevelIn(spans[i].Span, onBorder, passage), after = LevelIn(spans[i + 1].Span, onBorder, passage);
                if (Math.Abs(before.Y - after.Y) <= Body.MaxStep + 1e-6)
                {
                    line.Pass(before.WithY((before.Y + after.Y) / 2.0));
                    continue;
                }
                double left = i + 2 < spans.Count ? spans[i + 2].Entered : 1;
                double fraction = after.Y < before.Y
                    ? Num.Min(border + OffTheEdge / length, (border + left) / 2.0)
                    : Num.Max(border - OffTheEdge / length, (border + entered) / 2.0);
                Vec3 point = Vec3.Between(from, end, fraction);
                line.Keep(point.WithY(before.Y));
                line.Keep(point.WithY(after.Y));
            }
            line.Keep(end);
            return true;
        }

        /// <summary>
        /// Simplifies a line that is straight when seen from above. It omits each point whose height can be interpolated
        /// from the others.
        /// </summary>
        private struct Simplifier
        {
            private readonly List<Vec3> _kept;
            private readonly double _tolerance;
            private Vec3 _anchor;

            /// <summary>The latest point. It is kept only if a line to the next point would not pass close enough.</summary>
            private Vec3? _last;

            /// <summary>The range of slopes from the anchor that pass close enough to every later point.</summary>
            private double _least, _most;

            public Simplifier(Vec3 anchor, double tolerance, List<Vec3> kept)
            {
                (_kept, _tolerance, _anchor, _last) = (kept, tolerance, anchor, null);
                (_least, _most) = (double.NegativeInfinity, double.PositiveInfinity);
            }

            public void Pass(Vec3 point)
            {
                double slope = Slope(point, 0);
                if (!(_least <= slope && slope <= _most))
                {
                    KeepLast();
                }
                _least = Num.Max(_least, Slope(point, -_tolerance));
                _most = Num.Min(_most, Slope(point, _tolerance));
                _last = point;
            }

            public void Keep(Vec3 point)
            {
                Pass(point);
                KeepLast();
            }

            private readonly double Slope(Vec3 point, double lift) => (point.Y + lift - _anchor.Y) / Num.Max(_anchor.GroundDistance(point), 1e-9);

            private void KeepLast()
            {
                if (_last is Vec3 last)
                {
                    _kept.Add(last);
                    (_anchor, _last, _least, _most) = (last, null, double.NegativeInfinity, double.PositiveInfinity);
                }
            }
        }
    }
}
