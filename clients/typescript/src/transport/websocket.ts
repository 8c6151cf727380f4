import { LINGER_MS, MAX_UNSENT, schemeOf, type Transport } from "./transport.js";

/**
 * The global WebSocket, with one frame to a binary message. The address is `ws://…`, `wss://…` or
 * `host:port`. Up to 1 MiB waits to be sent.
 */
export const webSocket: Transport = (address, listener) => {
  if (typeof WebSocket === "undefined") {
    throw new Error(
      'there is no global WebSocket here, so use the transport `tcp` of "@waystride/client/node"',
    );
  }
  const socket = new WebSocket(schemeOf(address) ? address : `ws://${address}`);
  const held: Uint8Array[] = [];
  let heldBytes = 0;
  let wasOpen = false;
  let isWanted = true;
  let linger: ReturnType<typeof setTimeout> | undefined;

  const end = (cause: string) => {
    const tells = isWanted;
    isWanted = false;
    clearTimeout(linger);
    // Node fires an error event from inside `close`, which would call this function again.
    socket.onopen = socket.onmessage = socket.onerror = socket.onclose = null;
    socket.close();
    if (tells) listener.closed(cause);
  };
  // A browser does not tell the page why a connection failed, so the address may be the only detail.
  const fail = (detail: string) =>
    end(
      (wasOpen ? `the WebSocket to ${address} has closed` : `cannot connect to ${address}`) +
        (detail && `: ${detail}`),
    );

  socket.binaryType = "arraybuffer";
  socket.onopen = () => {
    wasOpen = true;
    heldBytes = 0;
    for (const frame of held.splice(0)) socket.send(frame);
    if (!isWanted) end("");
  };
  socket.onmessage = ({ data }) => {
    if (data instanceof ArrayBuffer) listener.frame(new Uint8Array(data));
    else end(`${address} sent text, and not a frame`);
  };
  socket.onerror = (event) =>
    fail("message" in event && typeof event.message === "string" ? event.message : "");
  socket.onclose = ({ code, reason }) => fail(`code ${code} ${reason}`.trim());

  return {
    send(frame) {
      if (!isWanted) return;
      if (heldBytes + socket.bufferedAmount + frame.length > MAX_UNSENT) {
        end(`${address} is not reading`);
      } else if (!wasOpen) {
        held.push(frame);
        heldBytes += frame.length;
      } else if (socket.readyState === socket.OPEN) {
        socket.send(frame);
      }
    },
    close() {
      if (!isWanted) return;
      isWanted = false;
      if (held.length > 0) linger = setTimeout(() => end(""), LINGER_MS);
      else end("");
    },
  };
};
