#nullable enable
using System.Collections.Generic;

namespace Waystride.Maps
{
    /// <summary>Where a sweep was stopped.</summary>
    internal readonly struct Hit
    {
        public readonly Cell Wall;
        public readonly Cell Before;
        public readonly double Fraction;

        public Hit(Cell wall, Cell before, double fraction)
        {
            Wall = wall;
            Before = before;
            Fraction = fraction;
        }
    }

    // Tests straight lines against walls, ledges and ceilings. The sweep is strict: it has no tolerance. All code that
    // moves a unit uses it.
    public sealed partial class Terrain
    {
        private static readonly double[] Shorter = { 0.999, 0.99, 0.9, 0.7, 0.4 };

        /// <summary>Whether a unit can walk straight from one position to the other, and arrive on that position's floor.</summary>
        public bool IsClear(Vec3 from, Vec3 to) => Leads(from, to, Passage.Walk);

        /// <summary>As <see cref="IsClear"/>, for any passage.</summary>
        public bool Leads(Vec3 from, Vec3 to, Passage passage) => Cross(from, to, passage) is Vec3 end && (IsFlat || OnOneFloor(end, to));

        /// <summary>
        /// Where a unit that moves straight towards <c>to</c> arrives, or null if something stops it. It arrives on the
        /// floor that the line leads to, which may not be the floor of <c>to</c>.
        /// </summary>
        public Vec3? Cross(Vec3 from, Vec3 to, Passage passage) => Sweep(from, to, passage, out Vec3 end) == null ? end : (Vec3?)null;

        /// <summary>
        /// The furthest point that a unit reaches when it moves straight towards <c>to</c>: the end of the line, or a point
        /// just before whatever stops it.
        /// </summary>
        public Vec3 Reach(Vec3 from, Vec3 to, Passage passage) =>
            Sweep(from, to, passage, out Vec3 end) is Hit hit ? StopBefore(from, to, passage, hit) : end;

        /// <summary>
        /// Returns what stops a line. If nothing does, it returns null and gives the line's end. Unless the terrain is
        /// flat, <c>visited</c> receives each span on the line, and the fraction at which the line enters it.
        /// </summary>
        internal Hit? Sweep(Vec3 from, Vec3 to, Passage passage, out Vec3 end, List<(Span Span, double Entered)>? visited = null)
        {
            end = default;
            Cell before = Grid.CellAt(from.XZ);
            var cells = new Grid.Crossings(Grid, from.XZ, to.XZ);
            if (IsFlat && !passage.IsFly)
            {
                bool isPlain = IsFeatureless && IsOpen(from) && IsOpen(to);
                for (; !isPlain && cells.MoveNext(); before = cells.Cell)
                {
                    if (SurfaceOf(cells.Cell).Has(Surface.Blocked))
                    {
                        return new Hit(cells.Cell, before, cells.Fraction);
                    }
                }
                end = Level(to, passage);
                return null;
            }

            if (!(OpenFloorAt(from) is Floor start && to.IsFinite))
            {
                return new Hit(before, before, 0);
            }
            Span span = start.Span;
            double entered = 0;
            visited?.Add((span, 0));
            cells.MoveNext();
            while (cells.MoveNext())
            {
                (Cell cell, double fraction) = (cells.Cell, cells.Fraction);
                if (passage.IsFly && Graze(span, from, to, entered, fraction) is double grazed)
                {
                    return new Hit(before, before, grazed);
                }
                double y = passage.IsFly ? Vec3.Between(from, to, fraction).Y : to.Y;
                if (!(Step(span, cell, passage, y) is Floor next) || (passage.IsFly && !HoldsFlier(next.Span, y)))
                {
                    return new Hit(cell, before, fraction);
                }
                (span, before, entered) = (next.Span, cell, fraction);
                visited?.Add((span, fraction));
            }
            if (passage.IsFly && Graze(span, from, to, entered, 1) is double last)
            {
                return new Hit(before, before, last);
            }
            end = LevelIn(span, to, passage);
            return null;
        }

        internal Vec3 StopBefore(Vec3 from, Vec3 to, Passage passage, Hit hit)
        {
            Vec3? stop = Cross(from, Inside(hit.Before, Vec3.Between(from, to, hit.Fraction)), passage);
            // Rounding turns the line a little, which can make it clip a corner on the way.
            for (int i = 0; stop == null && i < Shorter.Length; i++)
            {
                stop = Cross(from, Snap(Vec3.Between(from, to, Shorter[i] * hit.Fraction)), passage);
            }
            return stop ?? from;
        }

        /// <summary>
        /// The terrain stores a slope as steps, so a line that flies just above the slope cuts slightly into each step. The
        /// same is true under a sloped roof.
        /// </summary>
        private bool HoldsFlier(Span span, double y) => y >= span.Floor - Body.MaxStep && y <= Body.Highest(span) + Body.Height / 4.0;

        /// <summary>The fraction at which a flight meets the floor or the ceiling of a span, if it does before it leaves.</summary>
        private double? Graze(Span span, Vec3 from, Vec3 to, double entered, double left)
        {
            Vec3 leaving = Vec3.Between(from, to, left);
            if (HoldsFlier(span, leaving.Y))
            {
                return null;
            }
            double limit = LevelIn(span, leaving, Passage.Fly).Y;
            return Num.Min(Num.Max((limit - from.Y) / (to.Y - from.Y), entered), left);
        }

        /// <summary>The surfaces under a leg of a route, each with the fractions at which it starts and ends.</summary>
        internal struct Stretches
        {
            private readonly Terrain _terrain;
            private readonly Vec3 _from, _to;
            private Grid.Crossings _cells;
            private bool _hasMore;

            public Stretches(Terrain terrain, Vec3 from, Vec3 to)
            {
                this = default;
                (_terrain, _from, _to) = (terrain, from, to);
                _cells = new Grid.Crossings(terrain.Grid, from.XZ, terrain._map.Cells == null ? from.XZ : to.XZ);
                _hasMore = _cells.MoveNext();
            }

            public Surface Surface { get; private set; }

            public double Start { get; private set; }

            public double End { get; private set; }

            public bool MoveNext()
            {
                if (!_hasMore)
                {
                    return false;
                }
                (Surface, Start) = (Underfoot(), _cells.Fraction);
                do
                {
                    _hasMore = _cells.MoveNext();
                }
                while (_hasMore && Underfoot() == Surface);
                End = _hasMore ? _cells.Fraction : 1;
                return true;
            }

            private Surface Underfoot() => _terrain.HasStoreys
                ? _terrain.FloorIn(_cells.Cell, Vec3.Between(_from, _to, _cells.Fraction).Y)?.Span.Surface ?? Surface.Blocked
                : _terrain.SurfaceOf(_cells.Cell);
        }
    }
}
