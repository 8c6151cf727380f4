#nullable enable
using System;
using Google.Protobuf;
using Google.Protobuf.Collections;
using Waystride.V1;
using static System.FormattableString;

namespace Waystride.Maps
{
    /// <summary>The part of a terrain that never changes, read from a <see cref="TerrainData"/> and checked.</summary>
    internal sealed class Map
    {
        /// <summary>The most spans in one cell.</summary>
        public const int MaxStoreys = 64;

        /// <summary>This is more than the encoded size of the largest terrain.</summary>
        public const int MaxBytes = 1 << 28;

        private const uint Version = 1;

        /// <summary>The most cells in a terrain that is not all flat and dry, and the most spans in one with storeys.</summary>
        private const long MaxCells = 1 << 26, MaxSpans = 1 << 25;

        private const string Damaged = "the columns are damaged", TooHigh = "a floor is over 50 km from y = 0";

        public readonly Grid Grid;
        public readonly Body Body;

        /// <summary>By cell id, the surface of the lowest floor. Null for ground that is all dry.</summary>
        public readonly Surface[]? Cells;

        /// <summary>By cell id, the floor in centimetres, for ground with heights and nothing overhead.</summary>
        public readonly int[]? Heights;

        /// <summary>With storeys, the spans of cell n are those from Starts[n] up to Starts[n + 1], lowest first.</summary>
        public readonly int[]? Starts;
        public readonly Span[]? Spans;

        public Map(ReadOnlySpan<byte> bytes)
        {
            TerrainData data = Parse(bytes);
            if (data.Version != Version)
            {
                throw new TerrainException(Invariant($"the terrain data has version {data.Version}, and this build reads version {Version}"));
            }
            var numbering = new Numbering(LayoutOf(data.Layout), data.StaggerX, data.StaggerEven);
            Grid = new Grid(numbering, new Cell(data.FirstCol, data.FirstRow), data.Width, data.Height, data.CellSize);

            // These rules guarantee what the sweep needs: a y identifies one span, and a step leads to one span.
            TerrainException.Unless(data.UnitHeight >= 10 && data.UnitHeight <= 10_000, "unit_height must be from 0.1 to 100 m");
            TerrainException.Unless(data.MaxStep <= 1_000_000, "max_step must be from 0 to 10,000 m");
            Body = new Body((int)data.MaxStep, (int)data.UnitHeight);
            if (data.Columns.Count > 0)
            {
                TerrainException.Unless(2 * data.MaxStep <= data.UnitHeight, "with storeys, max_step may be half of unit_height at most");
                (Cells, Starts, Spans) = ReadColumns(data.Columns);
                return;
            }
            Cells = data.Runs.Count > 0 ? ReadRuns(data.Runs) : null;
            Heights = data.Floors.Count > 0 ? ReadFloors(data.Floors) : null;
        }

        private static TerrainData Parse(ReadOnlySpan<byte> bytes)
        {
            if (bytes.Length > MaxBytes)
            {
                throw new TerrainException(TooLong(bytes.Length));
            }
            try
            {
                return TerrainData.Parser.ParseFrom(bytes);
            }
            catch (InvalidProtocolBufferException error)
            {
                throw new TerrainException("the terrain data is damaged: " + error.Message, error);
            }
        }

        public static string TooLong(long bytes) => Invariant($"a terrain may have {MaxBytes} bytes, and this one has {bytes}");

        private static Layout LayoutOf(TerrainData.Types.Layout layout) => layout switch
        {
            TerrainData.Types.Layout.Square => Layout.Square,
            TerrainData.Types.Layout.Diamond => Layout.Diamond,
            TerrainData.Types.Layout.Staggered => Layout.Staggered,
            TerrainData.Types.Layout.Hexagonal => Layout.Hexagonal,
            _ => throw new TerrainException(Invariant($"the terrain data has the unknown layout {(int)layout}")),
        };

        private static bool IsNearGround(int floorCm) => Math.Abs((long)floorCm) <= Span.MaxFloorCm;

        /// <summary>
        /// Returns the number of cells. It checks that a list has that many, before memory of that size is allocated.
        /// </summary>
        private int Match(long listed)
        {
            long cells = (long)Grid.Width * Grid.Height;
            TerrainException.Unless(cells <= MaxCells, Invariant($"a map may have {MaxCells} cells, and this one has {cells}"));
            TerrainException.Unless(listed == cells, Invariant($"the surfaces or heights do not match the grid's {cells} cells"));
            return (int)cells;
        }

        private Surface[] ReadRuns(RepeatedField<uint> runs)
        {
            long listed = 0;
            for (int i = 0; i + 1 < runs.Count; i += 2)
            {
                listed += runs[i];
            }
            var cells = new Surface[Match(listed)];
            for (int i = 0, at = 0; i + 1 < runs.Count; at += (int)runs[i], i += 2)
            {
                cells.AsSpan(at, (int)runs[i]).Fill((Surface)(runs[i + 1] & 0xff));
            }
            return cells;
        }

        private int[] ReadFloors(RepeatedField<int> rises)
        {
            var floors = new int[Match(rises.Count)];
            for (int i = 0, floor = 0; i < floors.Length; i++)
            {
                floors[i] = floor = Num.SaturatingAdd(floor, rises[i]);
                TerrainException.Unless(IsNearGround(floor), TooHigh);
            }
            return floors;
        }

        private (Surface[], int[], Span[]) ReadColumns(RepeatedField<int> numbers)
        {
            // The runs are counted before they are expanded, because a few numbers can expand to gigabytes.
            long listed = 0, total = 0;
            for (int i = 0; i < numbers.Count; i += 2 + 3 * numbers[i + 1])
            {
                TerrainException.Unless(i + 2 <= numbers.Count, Damaged);
                int repeats = numbers[i], count = numbers[i + 1];
                TerrainException.Unless(repeats >= 0 && count >= 0 && count <= MaxStoreys && i + 2 + 3 * count <= numbers.Count, Damaged);
                (listed, total) = (listed + repeats, total + (long)repeats * count);
            }
            var cells = new Surface[Match(listed)];
            TerrainException.Unless(total <= MaxSpans, Invariant($"a map with storeys may have {MaxSpans} spans, and this one has more"));

            var (starts, spans, column) = (new int[cells.Length + 1], new Span[total], new Span[MaxStoreys]);
            for (int i = 0, cell = 0, floorCm = 0; i < numbers.Count;)
            {
                int repeats = numbers[i++], count = numbers[i++];
                for (int storey = 0; storey < count; storey++, i += 3)
                {
                    floorCm = Num.SaturatingAdd(floorCm, numbers[i]);
                    int ceilingCm = numbers[i + 1] == 0 ? Span.SkyCm : Num.SaturatingAdd(floorCm, numbers[i + 1]);
                    column[storey] = new Span(floorCm, ceilingCm, (Surface)(numbers[i + 2] & 0xff));
                }
                if (repeats > 0 && Flaw(column, count) is string flaw)
                {
                    Vec2 place = Grid.Centre(new Cell(Grid.First.Col + cell % Grid.Width, Grid.First.Row + cell / Grid.Width));
                    throw new TerrainException(Invariant($"at x {place.X:0.00}, z {place.Z:0.00} m, {flaw}"));
                }
                for (int end = cell + repeats; cell < end; cell++)
                {
                    Array.Copy(column, 0, spans, starts[cell], count);
                    cells[cell] = count > 0 ? column[0].Surface : Surface.Blocked;
                    starts[cell + 1] = starts[cell] + count;
                }
            }
            return (cells, starts, spans);
        }

        private string? Flaw(Span[] column, int count)
        {
            for (int storey = 0; storey < count; storey++)
            {
                Span span = column[storey];
                if (!IsNearGround(span.FloorCm))
                {
                    return TooHigh;
                }
                if (storey > 0 && column[storey - 1].CeilingCm > span.FloorCm)
                {
                    return "the spans overlap or are out of order";
                }
                if (span.CeilingCm < span.FloorCm + Body.HeightCm || span.CeilingCm > Span.SkyCm)
                {
                    return "a span is lower than unit_height";
                }
            }
            return null;
        }
    }
}
