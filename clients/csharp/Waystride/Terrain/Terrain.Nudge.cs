#nullable enable
using System;
using System.Collections.Generic;

namespace Waystride.Maps
{
    // Positions that are a little off, by rounding or by a client's physics, and where they belong.
    public sealed partial class Terrain
    {
        /// <summary>How far a nudged point ends up clear of the wall, on the diagonal.</summary>
        private const double Clearance = 0.015;

        /// <summary>How far past a ledge a body with some width can still stand on it.</summary>
        private const double Overhang = 0.5;

        /// <summary>How far rounding moves a point.</summary>
        private const double Rounding = 0.02;

        /// <summary>A position rounded for the wire, without the rounding taking it into another cell.</summary>
        public Vec3 Snap(Vec3 position) => SnapBy(position, Passage.Fly);

        /// <summary>As <see cref="Snap"/>, for a point of a route that is gone along by a passage.</summary>
        internal Vec3 SnapBy(Vec3 position, Passage passage)
        {
            Floor? own = OpenFloorAt(position);
            // A route may pass exactly through the corner of a wall, or on foot through that of a ledge.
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
        /// What a client means by a position: the position itself, or one beside it if it is within a tolerance
        /// inside a wall, or if a unit on foot hangs just over a ledge there. For choice, that is one to which the
        /// passage leads straight from <paramref name="from"/>.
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

        /// <summary>The point of a cell nearest to a position, as the wire can carry it.</summary>
        private Vec3 Inside(Cell cell, Vec3 position) => Wire.Round(Grid.NearestInside(cell, position.XZ).Lift(position.Y));

        /// <summary>How far a y is from one that a unit on a floor would have.</summary>
        private double Misfit(Floor floor, double y, bool inAir) => IsFlat ? 0 : inAir ? floor.Span.Floor - y : Math.Abs(floor.Span.Floor - y);

        private bool Suits(Floor? floor, double y, bool inAir) => floor is Floor there && Misfit(there, y, inAir) <= Body.MaxStep + Rounding;

        /// <summary>The nudges whose floors match a position's y more closely than its own does.</summary>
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
