/** The two views in which the visitor plays. */

import type { ServerInfo } from "@waystride/client/control";
import { chosen, element, input, onSubmit, say } from "../dom";
import { type Pixel, unproject } from "../draw/camera";
import { listen } from "../gestures";
import type { Place } from "../place";
import type { Watch } from "../watch";
import { Bots } from "./bots";
import { CHEATS } from "./cheats";
import { Keys } from "./keys";
import { Panel } from "./panel";
import { Player } from "./player";
import { WorldPanes } from "./worlds";

const STALL_MS = 1500;

/** If the server listens on all addresses, use the host that the page came from. */
function reachable(address: string): string {
  return address.replace(/\/\/(0\.0\.0\.0|\[::\])/, () => `//${location.hostname}`);
}

export class PlayView {
  readonly worldPanes = new WorldPanes();
  private readonly bots = new Bots();
  private readonly panel = new Panel();
  private readonly keys = new Keys(() => this.isShown);
  private player: Player | undefined;
  private place: Place | undefined;
  private server: ServerInfo | undefined;
  private address = "";
  /** The scene to join, or the one that the player was last in. */
  scene = "";
  isShown = false;
  /** Lag and cheats are on only where their controls can be seen. */
  showsWorlds = false;

  constructor() {
    for (const { canvas, camera } of Object.values(this.worldPanes.panes)) {
      const click = (at: Pixel): void => {
        const point = camera.toGround(at);
        this.player?.goTo({
          ...point,
          y: (this.place?.floorAt(point, this.worldPanes.cut)?.span.floorCm ?? 0) / 100,
        });
      };
      listen(canvas, {
        click,
        zoom: (factor) => {
          this.worldPanes.camera.zoom(factor);
        },
        drag: ({ to, isOver }) => {
          if (isOver) click(to);
        },
      });
    }
    onSubmit("join-form", () => {
      this.leave();
    });
    element("stall").addEventListener("click", () => this.player?.link.stall(STALL_MS));
    element("cut").addEventListener("click", () => this.player?.link.cut());
    addEventListener("pagehide", () => {
      this.leave();
    });
  }

  /** The hero, if there is one in the scene. */
  get hero(): number | undefined {
    return this.player?.client.hero?.unit;
  }

  get terrainHash(): string | undefined {
    return this.player?.client.welcome?.terrainHash;
  }

  get lastError(): string | undefined {
    const client = this.player?.client;
    if (client?.status === "reconnecting")
      return `The connection is lost: ${client.lastError ?? ""}. Trying again…`;
    if (client?.status === "ended")
      return `You are out: ${client.lastError ?? ""}. Press Join again, under Play.`;
    if (client || !this.server) return undefined;
    if (!this.server.websocket)
      return "To play here, set websocket under [listen] in the server's config. Inspect works without it.";
    return this.server.guests
      ? undefined
      : "Guests are off. To play, paste a ticket from `waystride ticket` under Play.";
  }

  noteServer(server: ServerInfo): void {
    if (server.websocket !== this.server?.websocket || server.guests !== this.server.guests) this.leave();
    this.server = server;
    input("address").placeholder = reachable(server.websocket);
  }

  /** The next step joins again, if the view is shown. */
  leave(): void {
    this.player?.client.close();
    this.player = undefined;
    this.bots.close();
    this.address = "";
  }

  /** Keeps the clients going, whether or not they are being drawn. */
  step(): void {
    if (!this.address && this.isShown && this.server) this.join(this.server);
    const { player, keys, showsWorlds } = this;
    if (!player) return;
    player.link.lagMs = showsWorlds ? input("lag").valueAsNumber : 0;
    player.link.jitterMs = showsWorlds ? input("jitter").valueAsNumber : 0;
    const direction = keys.direction();
    // On a diamond map, two keys together go along the ground's axes.
    const isDiamond = this.worldPanes.camera.isDiamond;
    const stick = direction && unproject({ x: direction.x, y: direction.y / (isDiamond ? 2 : 1) }, isDiamond);
    player.step(stick, keys.takeJump(), showsWorlds ? chosen("cheat") : "off");

    const { welcome, hero, nowMs, options } = player.client;
    // If the server restarts, the player comes back to this scene.
    if (welcome) options.hello.scene = this.scene = welcome.scene;
    this.bots.step(
      this.server?.guests ? input("bots").valueAsNumber : 0,
      this.address,
      this.scene,
      hero?.position(nowMs),
    );
  }

  private join(server: ServerInfo): void {
    const hello = { name: input("name").value, ticket: input("ticket").value.trim(), scene: this.scene };
    this.address = input("address").value.trim() || reachable(server.websocket);
    if (this.address && (server.guests || hello.ticket)) this.player = new Player(this.address, hello);
  }

  draw(place: Place | undefined, watch: Watch, nowMs: number): void {
    this.place = place;
    this.worldPanes.draw(place, this.player, this.showsWorlds ? watch : undefined, nowMs);
  }

  showText(): void {
    for (const id of ["lag", "jitter"]) say(`${id}-text`, `${input(id).value} ms`);
    say("bots-text", input("bots").value);
    say("cheat-text", CHEATS[chosen("cheat")] ?? "");
    if (this.player) this.panel.show(this.player);
  }
}
