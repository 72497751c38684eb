// One server of a factory, as the calls that the core makes of it.

import { wt_transport_call } from '#core';
import { ignore } from '../../base/async.js';
import { bytesOf } from '../../base/bytes.js';
import { describe } from '../../base/errors.js';
import type { Rendezvous, RendezvousKey, ServerDefinition, ServerFactory } from './server-factory.js';

/** How long each step of shutting down may take, so that a dead peer cannot hold up a cancel for long. */
export const SHUTDOWN_SECONDS = 5;

export type TransportCall = Exclude<(typeof wt_transport_call)[number], 'accept'>;
/** Only `receive` takes a key, and gives bytes. */
export type Transport = (call: TransportCall, key?: RendezvousKey) => Promise<Uint8Array | undefined>;

function asBytes(received: unknown): Uint8Array {
  const bytes = bytesOf(received);
  if (bytes) return bytes;
  throw new Error(`a malformed message came, ${describe(received)} in place of bytes`);
}

export function openTransport(factory: ServerFactory, definition: ServerDefinition, rendezvous: Rendezvous): Transport {
  const builder = factory.rendezvous;
  let server: unknown;
  let link: unknown;
  // Whatever was made is deleted, even if it comes too late to be used.
  const made: { server?: Promise<unknown>; link?: Promise<unknown> } = {};
  const calls = {
    init: () => (made.server = Promise.resolve(factory.init(definition)).then((result) => (server = result))),
    initLink: () => (made.link = Promise.resolve(builder.init(server, rendezvous)).then((result) => (link = result))),
    start: () => factory.start(server),
    stop: () => factory.stop(server),
    join: () => factory.join(server),
    deleteLink: () => made.link?.then(() => builder.delete(link), ignore),
    delete: () => made.server?.then(() => factory.delete(server), ignore),
  };
  return async (call, key) => {
    if (call === 'receive') return asBytes(await builder.receiveFromRemoteAsync(link, key as RendezvousKey));
    await calls[call]();
    return undefined;
  };
}
