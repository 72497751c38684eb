// The public interface of transports. docs/replicas.md says how to write one.

/** Names one message. It is plain JSON, and `source` and `destination` are ranks. */
export interface RendezvousKey {
  source: number;
  destination: number;
  tensor: string;
  step: number;
}

/** This replica's table of messages, as its transport sees it. */
export interface Rendezvous {
  /** What this replica sends under a key that a peer has asked for, now or later. Rejects if it never will. */
  receive(key: RendezvousKey): Promise<Uint8Array<ArrayBuffer>>;
  /** Fails the run, as when a connection is lost. It does no harm once the run has finished. */
  abort(reason: unknown): void;
}

/** The `replicas` option of `fit`, with whatever else the caller put in it for the transport. */
export interface ServerDefinition {
  protocol: string;
  rank: number;
  size: number;
  timeoutSeconds: number;
  [setting: string]: unknown;
}

export interface RendezvousBuilder<Server, Link> {
  init(server: Server, rendezvous: Rendezvous): Link | Promise<Link>;
  /** Fetches what `rendezvous.receive(key)` gives on the replica `key.source`. A rejection fails the run. */
  receiveFromRemoteAsync(link: Link, key: RendezvousKey): Promise<Uint8Array | ArrayBuffer>;
  delete(link: Link): unknown;
}

/** Makes one server for each `fit`. All but `accept` may be asynchronous. */
export interface ServerFactory<Server = unknown, Link = unknown> {
  accept(protocol: string): boolean;
  init(definition: ServerDefinition): Server | Promise<Server>;
  /** Is done once the peers can be asked. `stop` and `join` follow even if it fails. */
  start(server: Server): unknown;
  /** Begins to shut down, still delivering what has been sent. */
  stop(server: Server): unknown;
  /** Is done once the server has shut down. */
  join(server: Server): unknown;
  delete(server: Server): unknown;
  rendezvous: RendezvousBuilder<Server, Link>;
}
