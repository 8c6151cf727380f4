#nullable enable
using System;
using System.Collections.Generic;

namespace Waystride.Maps
{
    // Cells as shapes on the ground: squares along the axes, or regular hexagons.
    public sealed partial class Grid
    {
        /// <summary>For hexagons that are one unit wide: the distance between two rows, and the length of a side.</summary>
        private const double Line = 0.866_025_403_784_438_6, Side = 0.577_350_269_189_625_8;

        /// <summary>Rounding to centimetres moves a point by less than this.</summary>
        private const double Inset = 0.01;

        /// <summary>
        /// The furthest that <see cref="CellsNear"/> searches, in cells, even if a server sends a larger tolerance.
        /// </summary>
        private const int MaxReach = 128;

        /// <summary>The size on the ground of one step in doubled coordinates, along each axis of a hexagonal grid.</summary>
        private readonly Vec2 _hexStep;

        /// <summary>The directions in which the cells' edges run, one for each pair of opposite edges.</summary>
        internal Vec2[] EdgeDirections { get; }

        /// <summary>Four or six.</summary>
        internal int Sides => _numbering.EdgeSteps.Length;

        /// <summary>Whether a line between two points on the map stays on it.</summary>
        internal bool IsConvex => Layout == Layout.Square || Layout == Layout.Diamond;

        private bool IsHexagonal => Layout == Layout.Hexagonal;

        /// <summary>The cell that holds a point. A border between squares belongs to the one at higher x or z.</summary>
        public Cell CellAt(Vec2 point)
        {
            if (IsHexagonal)
            {
                return _numbering.PickHexagon(point.Plus(-CellSize / 2.0), _hexStep, Side * CellSize);
            }
            return _numbering.CellOf(new Int2(Num.ToInt(Math.Floor(point.X / CellSize)), Num.ToInt(Math.Floor(point.Z / CellSize))));
        }

        /// <summary>The middle of a cell.</summary>
        public Vec2 Centre(Cell cell) => Offset(_numbering.Lattice(cell)).Plus(CellSize / 2.0);

        /// <summary>A cell's four or six corners, in order around it.</summary>
        public Vec2[] Corners(Cell cell)
        {
            var corners = new Vec2[Sides];
            for (int n = 0; n < corners.Length; n++)
            {
                corners[n] = Corner(cell, n);
            }
            return corners;
        }

        internal Vec2 Corner(Cell cell, int n)
        {
            if (IsHexagonal)
            {
                // A corner is the middle of the three cells that meet there.
                Int2[] steps = _numbering.EdgeSteps;
                return Centre(cell) + Offset(steps[n] + steps[(n + 1) % 6]) / 3.0;
            }
            return Offset(_numbering.Lattice(cell) + new Int2(n == 1 || n == 2 ? 1 : 0, n / 2));
        }

        /// <summary>
        /// The point of a cell that is nearest to a given point, and that stays inside the cell when it is rounded to
        /// centimetres.
        /// </summary>
        internal Vec2 NearestInside(Cell cell, Vec2 point)
        {
            if (!IsHexagonal)
            {
                Vec2 low = Offset(_numbering.Lattice(cell));
                return point.Max(low.Plus(Inset)).Min(low.Plus(CellSize - Inset));
            }
            Vec2 centre = Centre(cell), nearest = centre;
            double scale = 1.0 - 2.0 * Inset / CellSize, least = 0;
            if (CellAt(centre + (point - centre) / scale) == cell)
            {
                return point;
            }
            for (int n = 0; n < 6; n++)
            {
                Vec2 a = centre + (Corner(cell, n) - centre) * scale, b = centre + (Corner(cell, (n + 1) % 6) - centre) * scale;
                Vec2 onEdge = a + (b - a) * Num.Clamp((point - a).Dot(b - a) / (a - b).LengthSquared, 0, 1);
                double squared = (onEdge - point).LengthSquared;
                if (n == 0 || Num.Before(squared, least))
                {
                    (nearest, least) = (onEdge, squared);
                }
            }
            return nearest;
        }

        /// <summary>
        /// The cells within <c>reach</c> of a point, on the map or off it. On a square grid the range is a square, so its
        /// corners are included.
        /// </summary>
        internal IEnumerable<Cell> CellsNear(Vec2 point, double reach)
        {
            reach = Num.Min(reach, MaxReach * CellSize);
            return IsHexagonal ? HexagonsNear(point, reach) : LatticeBox(LatticeAt(point.Plus(-reach)), LatticeAt(point.Plus(reach)));
        }

        private IEnumerable<Cell> HexagonsNear(Vec2 point, double reach)
        {
            int steps = Num.ToInt((reach / CellSize + 2.0 * Side) / Line);
            Int2 middle = LatticeAt(point);
            foreach (Cell cell in LatticeBox(middle + new Int2(-steps, -steps), middle + new Int2(steps, steps)))
            {
                if (NearestInside(cell, point).Distance(point) <= reach + 1.2 * Inset)
                {
                    yield return cell;
                }
            }
        }

        private Int2 LatticeAt(Vec2 point) => _numbering.Lattice(CellAt(point));

        /// <summary>How far a lattice step goes on the ground.</summary>
        private Vec2 Offset(Int2 step)
        {
            var numbers = new Vec2(step.X, step.Y);
            if (!IsHexagonal)
            {
                return numbers * CellSize;
            }
            Vec2 along = _numbering.Orient(numbers), doubled = _numbering.Orient(new Vec2(2.0 * along.X + along.Z, along.Z));
            return new Vec2(doubled.X * _hexStep.X, doubled.Z * _hexStep.Z);
        }

        private Vec2[] FindEdgeDirections()
        {
            var directions = new Vec2[Sides / 2];
            for (int n = 0; n < directions.Length; n++)
            {
                Vec2 outwards = Offset(_numbering.EdgeSteps[directions.Length - 1 - n]).Normalize();
                directions[n] = new Vec2(-outwards.Z, outwards.X);
            }
            return directions;
        }
    }
}
