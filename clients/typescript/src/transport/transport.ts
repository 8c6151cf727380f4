// What a client needs of a connection.

/** One connection. */
export interface Socket {
  /** Sends an encoded ClientFrame, or holds it until the connection is open. */
  send(frame: Uint8Array): void;
  /** Closes the connection after everything queued has been sent. */
  close(): void;
}

/** Receives a connection's events. */
export interface Listener {
  /** An encoded frame has arrived. The listener may keep the bytes. */
  frame(bytes: Uint8Array): void;
  /** The connection has ended, or could not be opened. `cause` says why, in English. */
  closed(cause: string): void;
}

/** Starts a connection. It may throw for an address that it cannot use. */
export type Transport = (address: string, listener: Listener) => Socket;

/** The most bytes that can wait to be sent. With more, the connection counts as broken. */
export const MAX_UNSENT = 2 ** 20;
/** How long a connection that is being closed may take to send its last requests. */
export const LINGER_MS = 1000;

/** An address's scheme with its `://`, or "" if it has none. */
export const schemeOf = (address: string): string => /^[a-z][a-z\d+.-]*:\/\//i.exec(address)?.[0] ?? "";
