#nullable enable
using System;
using System.Collections.Generic;

namespace Waystride.Maps
{
    // Corrects positions that are slightly wrong because of rounding or a game's physics.
    public sealed partial class Terrain
    {
        /// <summary>How far from the wall a corrected point ends up, measured diagonally.</summary>
        private const double Clearance = 0.015;

        /// <summary>How far past a ledge a body with some width can still stand on it.</summary>
        private const double Overhang = 0.5;

        /// <summary>How far rounding moves a point.</summary>
        private const double Rounding = 0.02;

        /// <summary>Rounds a position to centimetres, and keeps it in the same cell.</summary>
        public Vec3 Snap(Vec3 position) => SnapBy(position, Passage.Fly);

        /// <summary>Like <see cref="Snap"/>, for a point of a route. <c>passage</c> is how the route is travelled.</summary>
        internal Vec3 SnapBy(Vec3 position, Passage passage)
        {
            Floor? own = OpenFloorAt(position);
            // A route may pass exactly through the corner of a wall. On foot, it may also pass through the corner of a
            // ledge.
            bool inAir = !passage.IsOnFoot || IsFlat;
            if (!Suits(own, position.Y, inAir))
            {
                foreach (Vec3 point in Better(position, own, Rounding, inAir))
                {
                    if (!(own is Floor under && under.Span.Floor < position.Y && FloorAt(point) is Floor beside)
                        || (IsAtCorner(position) && Body.Fits(under.Span, beside.Span)))
                    {
                        return point;
                    }
                }
            }
            Vec3 rounded = Wire.Round(position);
            return own is Floor floor && Grid.CellAt(rounded.XZ) != floor.Cell ? Inside(floor.Cell, position) : rounded;
        }

        /// <summary>Where a unit that stops at a point of its route comes to rest.</summary>
        internal Vec3 Settle(Vec3 position, Passage passage) => Level(SnapBy(position, passage), passage);

        /// <summary>Open points within a tolerance of a position, one in each cell, nearest first.</summary>
        internal List<Vec3> Nudges(Vec3 position, double tolerance)
        {
            var points = new List<Vec3>();
            foreach (Cell cell in Grid.CellsNear(position.XZ, tolerance))
            {
                Vec3 point = Inside(cell, position);
                if (point.GroundDistance(position) <= tolerance + Clearance && IsOpen(point))
                {
                    points.Add(point);
                }
            }
            Num.SortBy(points, points.Count, point => point.GroundDistance(position));
            return points;
        }

        /// <summary>
        /// The position that a client most likely means. Usually that is the position itself. It is a nearby point in two
        /// cases: the position is inside a wall by at most <c>tolerance</c>, or the unit is not <c>inAir</c> and hangs just
        /// over a ledge. A point that <c>passage</c> can reach in a straight line from <c>from</c> is preferred.
        /// </summary>
        internal Vec3? Nudge(Vec3 position, bool inAir, double tolerance, Vec3 from, Passage passage)
        {
            Floor? own = OpenFloorAt(position);
            if (Suits(own, position.Y, inAir))
            {
                return position;
            }
            bool hangs = own?.Span.Floor < position.Y;
            List<Vec3> points = Better(position, own, hangs ? Num.Max(tolerance, Overhang) : tolerance, inAir);
            for (int i = 0; i < (hangs ? Math.Min(points.Count, 4) : points.Count); i++)
            {
                if (Leads(from, points[i], passage))
                {
                    return points[i];
                }
            }
            return !hangs && points.Count > 0 ? points[0] : own != null ? position : (Vec3?)null;
        }

        private bool IsAtCorner(Vec3 position)
        {
            Cell cell = Grid.CellAt(position.XZ);
            for (int n = 0; n < Grid.Sides; n++)
            {
                if (Grid.Corner(cell, n).Distance(position.XZ) < 1e-6)
                {
                    return true;
                }
            }
            return false;
        }

        /// <summary>The point of a cell that is nearest to a position, in whole centimetres.</summary>
        private Vec3 Inside(Cell cell, Vec3 position) => Wire.Round(Grid.NearestInside(cell, position.XZ).Lift(position.Y));

        /// <summary>How far a y is from the height that a unit on a floor would have.</summary>
        private double Misfit(Floor floor, double y, bool inAir) => IsFlat ? 0 : inAir ? floor.Span.Floor - y : Math.Abs(floor.Span.Floor - y);

        private bool Suits(Floor? floor, double y, bool inAir) => floor is Floor there && Misfit(there, y, inAir) <= Body.MaxStep + Rounding;

        /// <summary>The nearby points whose floors match a position's y better than the position's <c>own</c> floor does.</summary>
        private List<Vec3> Better(Vec3 position, Floor? own, double tolerance, bool inAir)
        {
            double y = position.Y;
            double most = own is Floor its
                ? Num.Min(Misfit(its, y, inAir), Num.Max(Body.MaxStep, Body.Height / 2.0) + Rounding)
                : double.PositiveInfinity;
            List<Vec3> points = Nudges(position, tolerance);
            points.RemoveAll(point => !(FloorAt(point) is Floor floor && Misfit(floor, y, inAir) < most));
            Num.SortBy(points, points.Count, point => Suits(FloorAt(point), y, inAir) ? 0 : 1);
            return points;
        }
    }
}
