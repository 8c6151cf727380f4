#nullable enable
using System;

namespace Waystride.Maps
{
    public sealed partial class Grid
    {
        /// <summary>
        /// Every cell that a segment crosses. Each cell shares an edge with the previous one, so a diagonal never skips a
        /// corner. It is a struct so that a sweep does not allocate.
        /// </summary>
        internal struct Crossings
        {
            private readonly Grid _grid;
            private readonly Vec2 _from, _to;
            private readonly Int2 _last;
            private Int2 _at;
            private bool _hasBegun;

            /// <summary>
            /// The iteration stops after more cells than any line across the map has, because all later cells are off the
            /// map.
            /// </summary>
            private int _stepsLeft;

            public Crossings(Grid grid, Vec2 from, Vec2 to)
            {
                (_grid, _from, _to) = (grid, from, to);
                _at = Numbering.WithinLimit(grid.LatticeAt(from));
                _last = Numbering.WithinLimit(grid.LatticeAt(to));
                _stepsLeft = 4 * (grid.Width + grid.Height) + 64;
                _hasBegun = false;
                Fraction = 0;
            }

            public readonly Cell Cell => _grid._numbering.CellOf(_at);

            /// <summary>The fraction of the segment at which the cell is entered.</summary>
            public double Fraction { get; private set; }

            public bool MoveNext()
            {
                if (!_hasBegun)
                {
                    return _hasBegun = true;
                }
                if (_at.Is(_last) || _stepsLeft == 0)
                {
                    return false;
                }
                _stepsLeft--;
                double fraction = _grid.IsHexagonal ? LeaveHexagon() : LeaveSquare();
                Fraction = Num.Min(Num.Max(fraction, Fraction), 1);
                return true;
            }

            // This counts the remaining steps on each axis instead of comparing fractions. So it ends in the right cell
            // even with rounding errors.
            private double LeaveSquare()
            {
                int stepX = Math.Sign(_last.X - _at.X), stepY = Math.Sign(_last.Y - _at.Y);
                double x = (Math.Max(_at.X, _at.X + stepX) * _grid.CellSize - _from.X) / (_to.X - _from.X);
                double y = (Math.Max(_at.Y, _at.Y + stepY) * _grid.CellSize - _from.Z) / (_to.Z - _from.Z);
                bool alongX = stepY == 0 || (stepX != 0 && x <= y);
                _at += alongX ? new Int2(stepX, 0) : new Int2(0, stepY);
                return alongX ? x : y;
            }

            private double LeaveHexagon()
            {
                Vec2 centre = _grid.Offset(_at).Plus(_grid.CellSize / 2.0);
                Int2 exit = default;
                double first = double.PositiveInfinity;
                foreach (Int2 step in _grid._numbering.EdgeSteps)
                {
                    Vec2 outwards = _grid.Offset(step);
                    double closing = (_to - _from).Dot(outwards);
                    if (closing > 1e-12)
                    {
                        double fraction = (centre + outwards / 2.0 - _from).Dot(outwards) / closing;
                        if (Num.Before(fraction, first))
                        {
                            (exit, first) = (step, fraction);
                        }
                    }
                }
                // A segment that ends on a border may end in any of the cells at that border. They all touch each other.
                bool leaves = first < 1.0 - 1e-12;
                _at = leaves ? _at + exit : _last;
                return leaves ? first : 1;
            }
        }
    }
}
