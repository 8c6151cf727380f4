#nullable enable
using System;

namespace Waystride.Maps
{
    // Which floor a position is on, and which floor a step into the next cell leads to.
    public sealed partial class Terrain
    {
        /// <summary>
        /// The floor that a position is on or above. That is the highest floor that is at most half a unit's height above
        /// the position. For a position inside the ground or under water, it is the next floor up. So y matters only in a
        /// cell with several floors.
        /// </summary>
        public Floor? FloorAt(Vec3 position) => position.IsFinite ? FloorIn(Grid.CellAt(position.XZ), position.Y) : null;

        /// <summary>The point on the floor below or above a position.</summary>
        public Vec3 OnGround(Vec3 position) => Level(position, Passage.Walk);

        /// <summary>A position at the nearest height that a unit going by a passage can have there.</summary>
        public Vec3 Level(Vec3 position, Passage passage)
        {
            if (IsFlat)
            {
                return LevelIn(new Span(0, Span.SkyCm, Surface.Dry), position, passage);
            }
            return FloorAt(position) is Floor floor ? LevelIn(floor.Span, position, passage) : position;
        }

        /// <summary>Whether two positions are in one span of one cell.</summary>
        internal bool OnOneFloor(Vec3 a, Vec3 b) => FloorAt(a)?.Id == FloorAt(b)?.Id;

        private Floor? OpenFloorAt(Vec3 position) => IfOpen(FloorAt(position));

        private static Floor? IfOpen(Floor? floor) => floor is { IsOpen: true } ? floor : null;

        private Floor? FloorIn(Cell cell, double y)
        {
            Floor? picked = null;
            for (int storey = 0, count = Storeys(cell, out long id); storey < count; storey++)
            {
                picked = Pick(picked, KnownFloor(cell, id, storey), y);
            }
            return picked;
        }

        /// <summary>
        /// The floor that a unit reaches when it steps from a span into a neighbouring cell. For a unit in the air,
        /// <c>y</c> decides which floor that is.
        /// </summary>
        private Floor? Step(Span from, Cell into, Passage passage, double y)
        {
            Floor? picked = null;
            for (int storey = 0, count = Storeys(into, out long id); storey < count; storey++)
            {
                Floor floor = KnownFloor(into, id, storey);
                int rise = floor.Span.FloorCm - from.FloorCm;
                if (!Body.Fits(from, floor.Span))
                {
                    continue;
                }
                if (passage.IsWalk)
                {
                    if (Math.Abs(rise) <= Body.MaxStepCm)
                    {
                        return IfOpen(floor);
                    }
                }
                else if (passage.IsDrop)
                {
                    picked = rise <= Body.MaxStepCm ? floor : picked;
                }
                else if (rise <= Body.MaxStepCm || floor.Span.Floor <= passage.Top + 1e-6)
                {
                    picked = Pick(picked, floor, y);
                }
            }
            return IfOpen(picked);
        }

        /// <summary>The number of floors in a cell. There are none for a cell off the map, or for a hole in a level.</summary>
        private int Storeys(Cell cell, out long id)
        {
            id = Grid.Id(cell) ?? -1;
            return id < 0 ? 0 : _map.Starts == null ? 1 : _map.Starts[id + 1] - _map.Starts[id];
        }

        private Floor KnownFloor(Cell cell, long cellId, int storey)
        {
            ulong id = (ulong)(cellId * Map.MaxStoreys + storey);
            Span span = _map.Spans != null
                ? _map.Spans[_map.Starts![cellId] + storey]
                : new Span(_map.Heights?[cellId] ?? 0, Span.SkyCm, _map.Cells?[cellId] ?? Surface.Dry);
            return new Floor(cell, id, IsClosed(id) ? new Span(span.FloorCm, span.CeilingCm, span.Surface | Surface.Blocked) : span);
        }

        private Floor Pick(Floor? below, Floor floor, double y)
        {
            bool staysBelow = below is Floor lower && !(floor.Span.Floor <= y + Body.Height / 2.0 || lower.Span.CeilingCm / 100.0 <= y);
            return staysBelow ? below.GetValueOrDefault() : floor;
        }

        private Vec3 LevelIn(Span span, Vec3 position, Passage passage) =>
            position.WithY(passage.IsOnFoot ? span.Floor : Num.Max(Num.Min(Num.Min(position.Y, passage.Top), Body.Highest(span)), span.Floor));
    }
}
