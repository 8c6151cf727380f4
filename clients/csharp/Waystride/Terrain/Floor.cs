#nullable enable
using System;

namespace Waystride.Maps
{
    /// <summary>What a floor is made of.</summary>
    [Flags]
    public enum Surface : byte
    {
        /// <summary>Ordinary ground.</summary>
        Dry = 0,

        /// <summary>No unit may be here.</summary>
        Blocked = 1,

        /// <summary>Deep water, where swimming begins.</summary>
        Deep = 2,

        /// <summary>Shallow water, where a unit keeps its gait.</summary>
        Shallow = 4,

        /// <summary>No unit sprints here.</summary>
        NoSprint = 8,
    }

    /// <summary>Tests on a <see cref="Surface"/>.</summary>
    public static class Surfaces
    {
        /// <summary>Whether any of these flags is set. Unlike <c>HasFlag</c>, it does not allocate on any runtime.</summary>
        public static bool Has(this Surface surface, Surface flags) => (surface & flags) != 0;
    }

    /// <summary>The free space in one cell from a floor up to the next ceiling.</summary>
    public readonly struct Span
    {
        /// <summary>The ceiling of a span under the open sky.</summary>
        public const int SkyCm = 2 * MaxFloorCm;

        /// <summary>No floor is further than this from y = 0: 50 km.</summary>
        internal const int MaxFloorCm = 5_000_000;

        internal Span(int floorCm, int ceilingCm, Surface surface)
        {
            FloorCm = floorCm;
            CeilingCm = ceilingCm;
            Surface = surface;
        }

        /// <summary>The y of a unit's feet, in centimetres.</summary>
        public int FloorCm { get; }

        /// <summary>The y of whatever is overhead in centimetres, or <see cref="SkyCm"/>.</summary>
        public int CeilingCm { get; }

        /// <summary>What the floor is made of.</summary>
        public Surface Surface { get; }

        /// <summary>The floor's y in metres.</summary>
        public double Floor => FloorCm / 100.0;
    }

    /// <summary>A span, and where it is.</summary>
    public readonly struct Floor
    {
        internal Floor(Cell cell, ulong id, Span span)
        {
            Cell = cell;
            Id = id;
            Span = span;
        }

        /// <summary>The cell that it is in.</summary>
        public Cell Cell { get; }

        /// <summary>The id that obstacles use for it: 64 times the cell's id, plus the number of spans below it.</summary>
        public ulong Id { get; }

        /// <summary>Its surface is blocked while an obstacle stands on it.</summary>
        public Span Span { get; }

        /// <summary>Whether a unit may be here.</summary>
        public bool IsOpen => !Span.Surface.Has(Surface.Blocked);
    }

    /// <summary>What the units of a terrain can step over, and what they fit under.</summary>
    internal readonly struct Body
    {
        public readonly int MaxStepCm;
        public readonly int HeightCm;

        public Body(int maxStepCm, int heightCm)
        {
            MaxStepCm = maxStepCm;
            HeightCm = heightCm;
        }

        public double MaxStep => MaxStepCm / 100.0;

        public double Height => HeightCm / 100.0;

        /// <summary>Whether the opening between two neighbouring spans is tall enough.</summary>
        public bool Fits(Span a, Span b) => Math.Min(a.CeilingCm, b.CeilingCm) - Math.Max(a.FloorCm, b.FloorCm) >= HeightCm;

        /// <summary>The highest y of its feet in a span.</summary>
        public double Highest(Span span) => Math.Max(span.FloorCm, span.CeilingCm - HeightCm) / 100.0;
    }
}
