// Requests and replies between two replicas, over anything that posts messages in order.

import { ignore, Latch } from '../../base/async.js';
import { randomId } from '../../base/bytes.js';
import { reasonOf } from '../../base/errors.js';
import type { Rendezvous, RendezvousKey, ServerDefinition, ServerFactory } from './server-factory.js';

export interface Endpoint {
  postMessage(message: unknown, transfer: Transferable[]): void;
  onmessage: ((event: MessageEvent) => void) | null;
}

type Message =
  | { type: 'hello'; rank: number; to?: string }
  | { type: 'request'; id: number; key: RendezvousKey }
  | { type: 'reply'; id: number; bytes?: Uint8Array; failure?: string };

/**
 * Either end may open first, and an endpoint may have served an earlier run. So each end has a random name, and trusts
 * only the end that has answered its own hello.
 */
export class Line {
  readonly connected = new Latch();
  readonly #name = randomId();
  readonly #requests = new Map<number, (reply: Message & { type: 'reply' }) => void>();
  #asked = 0;
  #peerName?: string;

  constructor(
    readonly endpoint: Endpoint,
    readonly rank: number,
    readonly peer: number,
    readonly rendezvous: Rendezvous,
  ) {}

  open(): Promise<void> {
    this.endpoint.onmessage = ({ data }) => this.#hear(Object(data) as Message & { from: string });
    this.#post({ type: 'hello', rank: this.rank });
    return this.connected.opened;
  }

  request(key: RendezvousKey): Promise<Uint8Array> {
    const id = ++this.#asked;
    return new Promise((resolve, reject) => {
      this.#requests.set(id, ({ bytes, failure }) =>
        failure ? reject(new Error(failure)) : resolve(bytes as Uint8Array),
      );
      this.#post({ type: 'request', id, key });
    });
  }

  #post(message: Message, transfer: Transferable[] = []): void {
    if (this.endpoint.onmessage) this.endpoint.postMessage({ ...message, from: this.#name }, transfer);
  }

  #hear(message: Message & { from: string }): void {
    if (message.type === 'hello') return this.#greet(message);
    if (typeof message.from === 'string' && message.from !== this.#peerName) return;
    if (message.type === 'request') return void this.#answer(message).catch(ignore);
    const settle = message.type === 'reply' && this.#requests.get(message.id);
    if (!settle) return this.rendezvous.abort(`a malformed message came from replica ${this.peer}`);
    this.#requests.delete(message.id);
    settle(message);
  }

  #greet({ from, to, rank }: Message & { type: 'hello'; from: string }): void {
    if (from === this.#peerName) return;
    if (this.#peerName || rank !== this.peer) {
      return this.rendezvous.abort(`replica ${rank} has started again, or two replicas have that rank`);
    }
    this.#post({ type: 'hello', rank: this.rank, to: from });
    if (to !== this.#name) return;
    this.#peerName = from;
    this.connected.open();
  }

  async #answer({ id, key }: Message & { type: 'request' }): Promise<void> {
    try {
      const bytes = await this.rendezvous.receive(key);
      this.#post({ type: 'reply', id, bytes }, [bytes.buffer]);
    } catch (error) {
      this.#post({ type: 'reply', id, failure: reasonOf(error) });
    }
  }
}

export interface Server<End> {
  rank: number;
  /** By the peer's rank. */
  endpoints: Map<number, End>;
  lines: Map<number, Line>;
}

/** A factory whose servers have a line to each peer. `release` undoes `connect`. */
export function factoryOfLines<End extends Endpoint>(
  protocol: string,
  connect: (definition: ServerDefinition, peer: number) => End,
  release: (endpoint: End) => void = ignore,
): ServerFactory<Server<End>, Map<number, Line>> {
  return {
    accept: (asked) => asked === protocol,
    init(definition) {
      const { rank, size } = definition;
      const peers = Array.from({ length: size }, (_, peer) => peer).filter((peer) => peer !== rank);
      return { rank, endpoints: new Map(peers.map((peer) => [peer, connect(definition, peer)])), lines: new Map() };
    },
    start: ({ lines }) => Promise.all(Array.from(lines.values(), (line) => line.open())),
    stop: ({ endpoints }) => endpoints.forEach((endpoint) => (endpoint.onmessage = null)),
    join: ignore,
    delete: ({ endpoints }) => endpoints.forEach((endpoint) => release(endpoint)),
    rendezvous: {
      init({ rank, endpoints, lines }, rendezvous) {
        for (const [peer, endpoint] of endpoints) lines.set(peer, new Line(endpoint, rank, peer, rendezvous));
        return lines;
      },
      receiveFromRemoteAsync: (lines, key) => (lines.get(key.source) as Line).request(key),
      delete: (lines) => lines.clear(),
    },
  };
}
