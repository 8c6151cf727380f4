// Decodes a TerrainData. Its lists go straight into typed arrays: the generated decoder would push tens
// of millions of numbers onto plain ones, and an array that outgrows the heap ends the whole process.

import { create, mergeFromBinary } from "@bufbuild/protobuf";
import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";
import { type TerrainData, TerrainDataSchema } from "../gen/waystride/v1/terrain_pb.js";

export interface Decoded {
  /** The scalar fields. The lists in this message are left empty. */
  readonly header: TerrainData;
  readonly runs: Uint32Array;
  readonly floors: Int32Array;
  readonly columns: Int32Array;
}

/** It throws if the bytes are damaged. No list has more numbers than there are bytes. */
export function decode(bytes: Uint8Array): Decoded {
  const { runs, floors, columns, cellSize } = TerrainDataSchema.field;
  const header = create(TerrainDataSchema);
  eachField(bytes, (number, type, whole) => {
    const field = TerrainDataSchema.fields.find((field) => field.number === number);
    if (!field) return;
    const isList = field.fieldKind === "list";
    const usual = field === cellSize ? WireType.Bit64 : WireType.Varint;
    if (type !== usual && !(isList && type === WireType.LengthDelimited)) {
      throw new Error(`${field.name} has the wrong wire type`);
    }
    if (!isList) mergeFromBinary(TerrainDataSchema, header, whole);
  });
  return {
    header,
    runs: new Uint32Array(list(bytes, runs.number, (reader) => reader.uint32()).buffer),
    floors: list(bytes, floors.number, (reader) => reader.sint32()),
    columns: list(bytes, columns.number, (reader) => reader.sint32()),
  };
}

function eachField(
  bytes: Uint8Array,
  visit: (number: number, type: WireType, whole: Uint8Array) => void,
): void {
  for (const reader = new BinaryReader(bytes); reader.pos < reader.len;) {
    const start = reader.pos;
    const [number, type] = reader.tag();
    reader.skip(type, number);
    visit(number, type, bytes.subarray(start, reader.pos));
  }
}

/** The numbers of a repeated field, which may come packed, one by one, or in any mix of the two. */
function list(bytes: Uint8Array, field: number, read: (reader: BinaryReader) => number): Int32Array {
  const eachPart = (visit: (varints: Uint8Array) => void) =>
    eachField(bytes, (number, type, whole) => {
      if (number !== field) return;
      const reader = new BinaryReader(whole);
      reader.tag();
      visit(type === WireType.LengthDelimited ? reader.bytes() : whole.subarray(reader.pos));
    });
  let count = 0;
  eachPart((varints) => {
    // Only the last byte of a varint has its top bit clear.
    for (let at = 0; at < varints.length; at++) if (varints[at] < 0x80) count++;
  });
  const numbers = new Int32Array(count);
  let filled = 0;
  eachPart((varints) => {
    for (const reader = new BinaryReader(varints); reader.pos < reader.len;) numbers[filled++] = read(reader);
  });
  return numbers;
}
