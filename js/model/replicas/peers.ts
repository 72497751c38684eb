// A model that is one replica among others elsewhere. Its transport runs on the page, where it was registered.

import { ignore, withTimeout } from '../../base/async.js';
import { invalid, reasonOf, WasmTrainError } from '../../base/errors.js';
import { messagePortFactory } from '../../protocol/replicas/message-port.js';
import type { Rendezvous, RendezvousKey, ServerDefinition } from '../../protocol/replicas/server-factory.js';
import type { ServerFactory } from '../../protocol/replicas/server-factory.js';
import {
  openTransport,
  SHUTDOWN_SECONDS,
  type Transport,
  type TransportCall,
} from '../../protocol/replicas/transport.js';
import type { RunResult } from '../../protocol/reports.js';
import type { Connection } from '../connection.js';
import { broadcastChannelFactory } from './broadcast-channel.js';
import { registeredFactories, type BUILT_IN_TYPES } from './factories.js';
import type { OwnRun } from './own-run.js';

const BUILT_IN: Record<(typeof BUILT_IN_TYPES)[number], ServerFactory> = {
  messagePort: messagePortFactory,
  broadcastChannel: broadcastChannelFactory,
};

function isKey(key: unknown, { rank, size }: ServerDefinition): key is RendezvousKey {
  const { source, destination, tensor, step } = Object(key) as RendezvousKey;
  const isPeer = Number.isInteger(destination) && destination >= 0 && destination < size && destination !== rank;
  return source === rank && isPeer && typeof tensor === 'string' && /^\w{1,31}$/.test(tensor) && Number.isFinite(step);
}

/** The engine's rendezvous, for as long as the run lasts. A transport that lingers must not reach the next run. */
class RendezvousInEngine {
  isOpen = true;

  constructor(
    readonly engine: Connection,
    readonly definition: ServerDefinition,
  ) {}

  readonly receive: Rendezvous['receive'] = (key) => {
    const refuse = (message: string) => Promise.reject(new WasmTrainError('NETWORK', message));
    if (!this.isOpen) return refuse(`Replica ${this.definition.rank} has left the group.`);
    if (!isKey(key, this.definition)) {
      this.abort('a peer asked for a malformed key');
      return refuse(`Replica ${this.definition.rank} was asked for a malformed key.`);
    }
    const { source, destination, tensor, step } = key;
    return this.engine.call('serveReplica', [{ source, destination, tensor, step }]);
  };

  readonly abort: Rendezvous['abort'] = (reason) => {
    if (this.isOpen) this.engine.send('abortReplica', [reasonOf(reason)]);
  };
}

/** Makes the calls that the engine still owed the transport when it died. */
async function finishShutdown(transport: Transport, made: Set<TransportCall>): Promise<void> {
  const owed: TransportCall[] = made.has('start') ? ['stop', 'join', 'deleteLink', 'delete'] : ['deleteLink', 'delete'];
  for (const call of owed) {
    if (!made.has(call)) await withTimeout(transport(call), SHUTDOWN_SECONDS).catch(ignore);
  }
}

function accepts(type: string, factory: ServerFactory, protocol: string): boolean {
  try {
    return Boolean(factory.accept(protocol));
  } catch (error) {
    throw invalid(`accept of the server factory "${type}" failed: ${reasonOf(error)}.`);
  }
}

export async function trainWithPeers(run: OwnRun, definition: ServerDefinition): Promise<RunResult> {
  const { protocol, rank, size, timeoutSeconds } = definition;
  const factories = [...Object.entries(BUILT_IN), ...registeredFactories];
  // The core makes the choice, but cannot wait for the page to answer.
  const chosen = factories.findIndex(([type, factory]) => accepts(type, factory, protocol));
  const replica = { protocol, rank, size, timeoutSeconds, types: factories.map(([type]) => type), accepting: chosen };
  if (chosen < 0) return run.start(replica, run.signal);

  const rendezvous = new RendezvousInEngine(run.engine, definition);
  const { receive, abort } = rendezvous;
  const transport = openTransport(factories[chosen][1], definition, { receive, abort });
  const made = new Set<TransportCall>();
  try {
    return await run.start(replica, run.signal, {
      transport(call, key) {
        made.add(call);
        return transport(call, key);
      },
    });
  } finally {
    rendezvous.isOpen = false;
    await finishShutdown(transport, made);
  }
}
