// A backend whose wolf chases whoever comes near: node backend.ts http://127.0.0.1:7452
import type { MessageInitShape } from "@bufbuild/protobuf";
import { createClient } from "@connectrpc/connect";
import { createGrpcTransport } from "@connectrpc/connect-node";
import { type CommandSchema, Control, Event_Kind } from "@waystride/client/control";

const transport = createGrpcTransport({ baseUrl: process.argv[2] ?? "http://127.0.0.1:7452" });
const control = createClient(Control, transport);
const signed = { headers: { authorization: `Bearer ${process.env.WAYSTRIDE_ADMIN_TOKEN ?? ""}` } };

const byKey = (value: string) => ({ by: { case: "key", value } }) as const;

async function order(scene: string, ...commands: MessageInitShape<typeof CommandSchema>[]): Promise<void> {
  for (const { failure } of (await control.execute({ scene, commands }, signed)).outcomes) {
    if (failure) console.error(failure.message);
  }
}

// An empty name means the first scene. The wolf's home is the map object "den", or else the first object that
// has a name.
const { name: home, places } = await control.describeScene({ scene: "" }, signed);
const position = (places.find((place) => place.name === "den") ?? places.at(0))?.position ?? {};
const wolf = byKey("wolf");

const spawnWolf = () =>
  order(
    home,
    { action: { case: "spawn", value: { profile: { kind: "wolf", key: "wolf" }, position, nearest: true } } },
    { unit: wolf, action: { case: "setRange", value: { radius: 10 } } },
  );

// The first message comes at once, so no event after the spawn is missed.
let isFirst = true;
for await (const { events } of control.subscribe({ scenes: [home] }, signed)) {
  if (isFirst) await spawnWolf();
  isFirst = false;
  for (const { kind, unit: value, otherKey } of events) {
    if (kind === Event_Kind.SCENE_RESTARTED) await spawnWolf();
    if (kind === Event_Kind.RANGE_ENTERED && otherKey === "wolf") {
      console.log(`the wolf chases unit ${String(value)}`);
      const target = { by: { case: "id", value } } as const;
      await order(home, { unit: wolf, action: { case: "chase", value: { target, distance: 1.5 } } });
    }
  }
}
