/** The control API, over gRPC-Web. */

import type { MessageInitShape } from "@bufbuild/protobuf";
import { Code, ConnectError, createClient } from "@connectrpc/connect";
import { createGrpcWebTransport } from "@connectrpc/connect-web";
import {
  type CommandSchema,
  Control,
  type Outcome,
  type SceneInfo,
  type ServerInfo,
} from "@waystride/client/control";

export type Command = MessageInitShape<typeof CommandSchema>;

const TOKEN = "waystride-admin-token";
const POLL_MS = 1000;
export const PATIENCE = { timeoutMs: 10_000 };

export const control = createClient(
  Control,
  createGrpcWebTransport({
    // Relative to the page, because a proxy may serve the page under any path.
    baseUrl: new URL(".", location.href).href,
    interceptors: [
      (next) => (request) => {
        const token = sessionStorage.getItem(TOKEN);
        if (token) request.header.set("authorization", `Bearer ${token}`);
        return next(request);
      },
    ],
  }),
);

/** A token is ASCII with no spaces, and a header could not carry anything else. */
export function setToken(token: string): void {
  sessionStorage.setItem(TOKEN, token.trim().replace(/[^!-~]/g, "?"));
}

export async function execute(scene: string, commands: Command[]): Promise<Outcome[]> {
  return (await control.execute({ scene, commands }, PATIENCE)).outcomes;
}

export const describe = (error: unknown): string => ConnectError.from(error).rawMessage;
export const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

export interface Reading {
  readonly server: ServerInfo;
  readonly scenes: SceneInfo[];
  readonly atMs: number;
}

/** Polls the server's status once a second. */
export class Backend {
  reading: Reading | undefined;
  lastError: string | undefined;
  isLocked = false;
  /**
   * Increases each time that the server becomes reachable again, because it may have restarted with other
   * maps.
   */
  run = 0;

  async poll(onReading: (reading: Reading) => void): Promise<never> {
    for (;;) {
      try {
        const quickly = { timeoutMs: 4000 };
        const [server, { scenes }] = await Promise.all([
          control.describeServer({}, quickly),
          control.listScenes({}, quickly),
        ]);
        if (this.lastError !== undefined) this.run++;
        [this.lastError, this.isLocked] = [undefined, false];
        this.reading = { server, scenes, atMs: performance.now() };
        onReading(this.reading);
      } catch (error) {
        const { code, rawMessage } = ConnectError.from(error);
        this.isLocked = code === Code.Unauthenticated;
        if (this.isLocked) {
          this.lastError = sessionStorage.getItem(TOKEN)
            ? "That is not the admin token."
            : "Enter the admin token.";
        } else {
          this.lastError =
            code === Code.PermissionDenied
              ? `Refused: ${rawMessage}`
              : "The server does not answer. Trying again…";
        }
      }
      await sleep(POLL_MS);
    }
  }
}
