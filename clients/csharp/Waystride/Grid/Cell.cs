#nullable enable
using System;

namespace Waystride.Maps
{
    /// <summary>A cell's column and row as the editor numbers them, on the map or off it.</summary>
    public readonly struct Cell : IEquatable<Cell>
    {
        /// <summary>The cell in a column and a row.</summary>
        public Cell(int col, int row)
        {
            Col = col;
            Row = row;
        }

        /// <summary>Its column.</summary>
        public int Col { get; }

        /// <summary>Its row.</summary>
        public int Row { get; }

        /// <summary>Whether they are one cell.</summary>
        public static bool operator ==(Cell a, Cell b) => a.Equals(b);

        /// <summary>Whether they are two cells.</summary>
        public static bool operator !=(Cell a, Cell b) => !a.Equals(b);

        /// <inheritdoc/>
        public bool Equals(Cell other) => Col == other.Col && Row == other.Row;

        /// <inheritdoc/>
        public override bool Equals(object? obj) => obj is Cell other && Equals(other);

        /// <inheritdoc/>
        public override int GetHashCode() => HashCode.Combine(Col, Row);

        /// <inheritdoc/>
        public override string ToString() => FormattableString.Invariant($"({Col}, {Row})");
    }

    /// <summary>A block of cells: a rectangle on the ground, or a parallelogram of hexagons.</summary>
    public readonly struct Footprint
    {
        /// <summary>The block that starts at a cell.</summary>
        public Footprint(Cell anchor, ushort width, ushort depth)
        {
            Anchor = anchor;
            Width = width;
            Depth = depth;
        }

        /// <summary>Its cell at the lowest x and z.</summary>
        public Cell Anchor { get; }

        /// <summary>Its cells along x.</summary>
        public ushort Width { get; }

        /// <summary>Its cells along z.</summary>
        public ushort Depth { get; }
    }

    /// <summary>A kind of grid.</summary>
    public enum Layout
    {
        /// <summary>Columns along x and rows along z.</summary>
        Square,

        /// <summary>The same on the ground, but drawn at an angle.</summary>
        Diamond,

        /// <summary>The same diamonds, numbered in offset lines.</summary>
        Staggered,

        /// <summary>Regular hexagons.</summary>
        Hexagonal,
    }
}
