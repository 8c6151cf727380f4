#nullable enable
using System;
using System.Collections.Generic;

namespace Waystride.Maps
{
    /// <summary>
    /// A rectangle of columns and rows, laid on the ground. On every kind of grid, the middle of cell (0, 0)
    /// is half a cell from the origin along x and z.
    /// </summary>
    public sealed partial class Grid
    {
        /// <summary>No part of a grid is further than this from the origin along x or z, in metres.</summary>
        private const double Extent = 1e6;

        private readonly Numbering _numbering;

        internal Grid(Numbering numbering, Cell first, uint width, uint height, double cellSize)
        {
            // A cell must be large enough to contain whole-centimetre points that are not on its borders.
            if (!(cellSize >= 0.05 && cellSize <= 10_000))
            {
                throw new TerrainException(FormattableString.Invariant($"a cell must be from 0.05 to 10,000 m wide, not {cellSize}"));
            }
            TerrainException.Unless(width > 0 && height > 0, "the ground must have at least one cell");
            const string TooFar = "the ground must lie within 1,000 km of the origin";
            long furthest = Math.Max(Math.Abs((long)first.Col), Math.Abs((long)first.Row));
            TerrainException.Unless(Math.Max(furthest, Math.Max(width, height)) <= Numbering.Limit / 4, TooFar);

            (_numbering, First, Width, Height, CellSize) = (numbering, first, (int)width, (int)height, cellSize);
            _hexStep = numbering.Orient(new Vec2(0.5, Line) * cellSize);
            EdgeDirections = FindEdgeDirections();
            Bounds = FindBounds();
            (Vec2 low, Vec2 high) = Bounds;
            TerrainException.Unless(Math.Max(Math.Max(-low.X, -low.Z), Math.Max(high.X, high.Z)) <= Extent, TooFar);
        }

        /// <summary>What kind of grid it is.</summary>
        public Layout Layout => _numbering.Layout;

        /// <summary>The cell with the lowest column and row.</summary>
        public Cell First { get; }

        /// <summary>The cell with the highest column and row.</summary>
        public Cell Last => new Cell(First.Col + Width - 1, First.Row + Height - 1);

        /// <summary>The number of columns.</summary>
        public int Width { get; }

        /// <summary>The number of rows.</summary>
        public int Height { get; }

        /// <summary>The distance between the middles of two cells that share an edge, in metres.</summary>
        public double CellSize { get; }

        /// <summary>The corners of the smallest rectangle of ground that holds every cell.</summary>
        public (Vec2 Low, Vec2 High) Bounds { get; }

        /// <summary><c>row * width + col</c>, counted from the first cell, or null for a cell off the map.</summary>
        public long? Id(Cell cell)
        {
            long col = (long)cell.Col - First.Col, row = (long)cell.Row - First.Row;
            return col >= 0 && col < Width && row >= 0 && row < Height ? row * Width + col : (long?)null;
        }

        /// <summary>Whether a cell is on the map.</summary>
        public bool Contains(Cell cell) => Id(cell).HasValue;

        /// <summary>A footprint's cells, on the map or off it.</summary>
        public IEnumerable<Cell> Covered(Footprint footprint)
        {
            Int2 low = _numbering.Lattice(footprint.Anchor);
            return LatticeBox(low, low + new Int2(footprint.Width - 1, footprint.Depth - 1));
        }

        /// <summary>The cell, on the map or off it, across one of a cell's edges.</summary>
        internal Cell Neighbour(Cell cell, int side) => _numbering.CellOf(_numbering.Lattice(cell) + _numbering.EdgeSteps[side]);

        private IEnumerable<Cell> LatticeBox(Int2 low, Int2 high)
        {
            for (int j = low.Y; j <= high.Y; j++)
            {
                for (int i = low.X; i <= high.X; i++)
                {
                    yield return _numbering.CellOf(new Int2(i, j));
                }
            }
        }

        private (Vec2, Vec2) FindBounds()
        {
            // Check two rows or columns at each end, because every second one may be offset outwards.
            static int[] Ends(int first, int last) => new[] { first, Math.Min(last, first + 1), Math.Max(first, last - 1), last };
            Vec2 low = Vec2.Zero.Plus(double.PositiveInfinity), high = Vec2.Zero.Plus(double.NegativeInfinity);
            foreach (int col in Ends(First.Col, Last.Col))
            {
                foreach (int row in Ends(First.Row, Last.Row))
                {
                    foreach (Vec2 corner in Corners(new Cell(col, row)))
                    {
                        (low, high) = (low.Min(corner), high.Max(corner));
                    }
                }
            }
            return (low, high);
        }
    }
}
