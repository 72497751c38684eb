import { WasmTrainError } from '../../base/errors.js';
import { callback, identifier, record } from '../../base/options.js';
import type { ServerFactory } from '../../protocol/replicas/server-factory.js';

/** Their factories are loaded with the rest of what replicas need. */
export const BUILT_IN_TYPES = ['messagePort', 'broadcastChannel'] as const;

export const registeredFactories = new Map<string, ServerFactory>();

function expectFunctions(owner: unknown, title: string, names: string[]): void {
  for (const name of names) callback()(record(owner, title)[name], `${name} of ${title}`);
}

/** Adds a transport for `replicas: { protocol, rank, size }`, for as long as the page or process lives. */
export function registerServerFactory<Server, Link>(serverType: string, factory: ServerFactory<Server, Link>): void {
  identifier(serverType, 'The server type');
  expectFunctions(factory, 'a server factory', ['accept', 'init', 'start', 'stop', 'join', 'delete']);
  expectFunctions(factory.rendezvous, "a server factory's rendezvous", ['init', 'receiveFromRemoteAsync', 'delete']);
  if ([...BUILT_IN_TYPES, ...registeredFactories.keys()].includes(serverType)) {
    throw new WasmTrainError('ALREADY_EXISTS', `The server type "${serverType}" is already registered.`);
  }
  registeredFactories.set(serverType, factory);
}
