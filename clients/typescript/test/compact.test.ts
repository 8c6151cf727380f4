// Compact frames, against those that the server's tests have recorded.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import {
  Client,
  ClientFrameSchema,
  CompactFrameSchema,
  decodeFrame,
  ServerFrameSchema,
} from "@waystride/client";
import { frameOf } from "./support.ts";

test("each compact frame gives its plain one", () => {
  const lines = readFileSync(new URL("../../vectors/frames.pairs", import.meta.url), "utf8")
    .trim()
    .split(/\r?\n/);
  assert.ok(lines.length >= 50);
  for (const line of lines) {
    const [compact, plain] = line.split(" ").map((text) => Uint8Array.from(Buffer.from(text, "base64")));
    const expected = fromBinary(ServerFrameSchema, plain);
    assert.deepEqual(decodeFrame(compact), expected);
    assert.deepEqual(decodeFrame(plain), expected);
  }
});

test("records that are not whole are refused", () => {
  const { events } = frameOf({ case: "pong", value: {} });
  for (const records of [[1], [8], [322, 7, 0, 1001], [66, 7, 2 ** 32 - 1, 1, 1], [3, 7, 0, 0, 0, 0]]) {
    const bytes = toBinary(
      CompactFrameSchema,
      create(CompactFrameSchema, { timeMs: 1000n, events, records }),
    );
    assert.throws(() => decodeFrame(bytes), /cut short/);
  }
});

test("a client asks for them unless it is told not to", () => {
  const asked = [{}, { compact: false }].map((hello) => {
    const sent: Uint8Array[] = [];
    const transport = () => ({ send: (bytes: Uint8Array) => void sent.push(bytes), close: () => undefined });
    new Client("ws://home", { hello, transport }).close();
    const { request } = fromBinary(ClientFrameSchema, sent[0]);
    return request.case === "hello" ? request.value.compact : undefined;
  });
  assert.deepEqual(asked, [true, false]);
});
