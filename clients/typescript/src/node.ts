// The transport that only Node has.

import * as net from "node:net";
import * as tls from "node:tls";
import { Splitter, withLength } from "./transport/framing.js";
import { LINGER_MS, MAX_UNSENT, schemeOf, type Transport } from "./transport/transport.js";
import { messageOf } from "./wire.js";

function open(address: string): net.Socket {
  const scheme = schemeOf(address).toLowerCase();
  const parts = /^(?:\[([^\]]+)\]|([^:/[\]]+)):(\d+)$/.exec(address.slice(scheme.length));
  if (!parts || !["", "tcp://", "tls://"].includes(scheme)) {
    throw new Error("the address must be host:port, tcp://host:port or tls://host:port");
  }
  const host = parts[1] || parts[2];
  const port = Number(parts[3]);
  if (scheme !== "tls://") return net.connect({ host, port });
  return tls.connect({ host, port, servername: net.isIP(host) ? undefined : host });
}

/** A host with several addresses fails with an error for each, and no message of its own. */
const describe = (error: unknown): string =>
  error instanceof AggregateError ? error.errors.map(messageOf).join(", ") : messageOf(error);

/**
 * A TCP transport, for `host:port`, `tcp://host:port` or `tls://host:port`. TLS checks the server's
 * certificate against Node's certificate authorities. `NODE_EXTRA_CA_CERTS` can add more. Up to 1 MiB can
 * wait to be sent.
 */
export const tcp: Transport = (address, listener) => {
  const socket = open(address).setNoDelay(true);
  const splitter = new Splitter();
  let wasOpen = false;
  let isWanted = true;

  const end = (cause: string) => {
    socket.destroy();
    if (!isWanted) return;
    isWanted = false;
    listener.closed(cause);
  };
  const fail = (error: unknown) =>
    end(`${wasOpen ? "lost the connection" : "cannot connect"} to ${address}: ${describe(error)}`);

  socket.on(socket instanceof tls.TLSSocket ? "secureConnect" : "connect", () => (wasOpen = true));
  socket.on("error", fail);
  socket.on("end", () => end(`${address} ended the connection`));
  socket.on("data", (piece: Uint8Array) => {
    try {
      for (const frame of splitter.split(piece)) if (isWanted) listener.frame(frame);
    } catch (error) {
      fail(error);
    }
  });

  return {
    send(frame) {
      if (!isWanted) return;
      if (socket.writableLength + frame.length > MAX_UNSENT) end(`${address} is not reading`);
      else socket.write(withLength(frame));
    },
    close() {
      if (!isWanted) return;
      isWanted = false;
      // Keep reading. Closing a socket with unread bytes resets the connection, which can lose data that was
      // sent.
      socket.end();
      setTimeout(() => socket.destroy(), LINGER_MS).unref();
    },
  };
};
