#nullable enable
using System;
using System.Collections.Generic;

namespace Waystride.Maps
{
    /// <summary>A scene's ground: a map, and the obstacles that stand on it for now. Everything off the grid is blocked.</summary>
    public sealed partial class Terrain
    {
        private readonly Map _map;

        /// <summary>How many obstacles stand on each span that has any.</summary>
        private readonly Dictionary<ulong, long> _closed;

        private Terrain(Map map, Dictionary<ulong, long> closed)
        {
            _map = map;
            _closed = closed;
        }

        /// <summary>The grid that the cells lie on.</summary>
        public Grid Grid => _map.Grid;

        /// <summary>Whether it is one floor at y = 0.</summary>
        public bool IsFlat => _map.Heights == null && _map.Spans == null;

        /// <summary>Whether a cell may have several floors, or none.</summary>
        public bool HasStoreys => _map.Spans != null;

        /// <summary>Whether any span is closed.</summary>
        public bool HasObstacles => _closed.Count > 0;

        internal int ClosedSpans => _closed.Count;

        private Body Body => _map.Body;

        /// <summary>Whether any line between two open points is open, dry and level.</summary>
        private bool IsFeatureless => _map.Cells == null && IsFlat && !HasObstacles && Grid.IsConvex;

        /// <summary>Reads an encoded <c>TerrainData</c>, such as a .terrain file, of up to 256 MiB.</summary>
        /// <exception cref="TerrainException">The bytes are damaged, or break a rule of the format.</exception>
        public static Terrain Import(ReadOnlySpan<byte> bytes) => new Terrain(new Map(bytes), new Dictionary<ulong, long>());

        /// <summary>A copy that shares the map, and has obstacles of its own.</summary>
        public Terrain Clone() => new Terrain(_map, new Dictionary<ulong, long>(_closed));

        /// <summary>A copy of the terrain without any obstacles.</summary>
        public Terrain Bare() => new Terrain(_map, new Dictionary<ulong, long>());

        /// <summary>What a cell's lowest floor is made of.</summary>
        public Surface SurfaceOf(Cell cell)
        {
            if (!(Grid.Id(cell) is long id))
            {
                return Surface.Blocked;
            }
            Surface surface = _map.Cells?[id] ?? Surface.Dry;
            return IsClosed((ulong)id * Map.MaxStoreys) ? surface | Surface.Blocked : surface;
        }

        /// <summary>What the floor at a position is made of.</summary>
        public Surface SurfaceAt(Vec3 position) => FloorAt(position)?.Span.Surface ?? Surface.Blocked;

        /// <summary>Whether a unit may be at a position.</summary>
        public bool IsOpen(Vec3 position) => !SurfaceAt(position).Has(Surface.Blocked);

        /// <summary>Puts an obstacle on some spans, by their <see cref="Floor.Id"/>. Obstacles may overlap.</summary>
        public void Close(IEnumerable<ulong> spans)
        {
            foreach (ulong span in spans)
            {
                _closed.TryGetValue(span, out long count);
                _closed[span] = count + 1;
            }
        }

        /// <summary>Takes away an obstacle that <see cref="Close"/> put on these spans.</summary>
        public void Reopen(IEnumerable<ulong> spans)
        {
            foreach (ulong span in spans)
            {
                if (_closed.Remove(span, out long count) && count > 1)
                {
                    _closed[span] = count - 1;
                }
            }
        }

        /// <summary>The fraction of a route's leg at which it first enters a closed span.</summary>
        internal double? Obstruction(Vec3 from, Vec3 to)
        {
            var cells = new Grid.Crossings(Grid, from.XZ, to.XZ);
            while (cells.MoveNext())
            {
                if (FloorIn(cells.Cell, Vec3.Between(from, to, cells.Fraction).Y) is Floor floor && IsClosed(floor.Id))
                {
                    return cells.Fraction;
                }
            }
            return null;
        }

        private bool IsClosed(ulong span) => HasObstacles && _closed.ContainsKey(span);
    }
}
