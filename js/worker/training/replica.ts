// The core's server and group, joined to a transport in this worker or on the page.

import { wt_code, wt_key, wt_outcome, wt_transport_call, type Code, type Outcome, type Pointer } from '#core';
import { abortable, ignore, Latch, LONGEST_TIMER, withTimeout } from '../../base/async.js';
import { invalid, reasonOf, WasmTrainError } from '../../base/errors.js';
import type { Fingerprint } from '../../checkpoint/manifest.js';
import { differingAspects, nameOfAspect, type RunIdentity } from '../../checkpoint/resume.js';
import { messagePortFactory } from '../../protocol/replicas/message-port.js';
import type { Rendezvous, RendezvousKey } from '../../protocol/replicas/server-factory.js';
import {
  openTransport,
  SHUTDOWN_SECONDS,
  type Transport,
  type TransportCall,
} from '../../protocol/replicas/transport.js';
import type { ReplicaSettings } from '../../protocol/training.js';
import type { Call } from '../call.js';
import type { Core } from '../wasm/core.js';
import { scoped, type Scope } from '../wasm/scope.js';
import { Cancelled } from '../work.js';

/** Replicas must agree on this. It changes with the messages of docs/formats.md. */
const PROTOCOL_VERSION = '1';

/** One run's place in a group. */
export class Replica implements Rendezvous {
  group: Pointer = 0;

  readonly #call: Call;
  readonly #core: Core;
  readonly #settings: ReplicaSettings;
  readonly #transport: Transport;
  /** The core cannot wait for a transport, so its calls of the life cycle are noted here, and made once it returns. */
  readonly #due: TransportCall[] = [];
  /** Receives that are made for peers, by their tickets. */
  readonly #served = new Map<number, (result: Uint8Array<ArrayBuffer> | WasmTrainError) => void>();
  #tickets = 0;
  #server: Pointer = 0;
  #rendezvous: Pointer = 0;
  #news = new Latch();
  readonly #failure = new Latch<WasmTrainError>();

  constructor(call: Call, settings: ReplicaSettings) {
    const { core, page } = call.engine;
    this.#call = call;
    this.#core = core;
    this.#settings = settings;
    this.#transport = settings.ports
      ? openTransport(messagePortFactory, { ...settings }, this)
      : (...args) => page.ask('transport', args, call.id);

    core.imports.transport = (which, argument) => {
      const asked = wt_transport_call[which];
      if (asked === 'accept') return argument === settings.accepting;
      if (asked === 'receive') void this.#fetch(core.read(wt_key, argument));
      else this.#due.push(asked);
      return true;
    };
    core.imports.received = (ticket, _key, data, size, failure) => {
      this.#served.get(ticket)?.(failure ? core.error(failure) : core.bytes(data, size).slice());
      this.#served.delete(ticket);
    };
  }

  /** Runs `work` as a member of the group, and then shuts the server down, whatever has happened. */
  async takePart<T>(work: () => Promise<T>): Promise<T> {
    try {
      await this.#connect();
      const result = await work();
      await this.#leave();
      return result;
    } catch (error) {
      const code = wt_code.find((known) => error instanceof WasmTrainError && known === error.code) ?? 'NETWORK';
      const reason = error instanceof Cancelled ? 'It was cancelled' : reasonOf(error);
      if (this.group) this.#sayFarewell(code, `${reason}.`);
      throw error;
    } finally {
      await this.#shutDown();
    }
  }

  /** Throws unless every replica was given the same run. */
  async compare({ fingerprint, totalSteps }: RunIdentity): Promise<void> {
    const { wasm, status } = this.#core;
    const own = { ...fingerprint, 'epochs or maxSteps': String(totalSteps), version: PROTOCOL_VERSION };
    const greeting = this.#call.scope.text(JSON.stringify(own));
    await this.complete(() => this.#call.attempt(() => wasm.wt_group_greet(this.group, greeting, status)));
    for (let rank = 0; rank < this.#settings.size; rank++) {
      const theirs = JSON.parse(this.#core.text(wasm.wt_group_greeting(this.group, rank))) as Fingerprint;
      const aspects = differingAspects(own, theirs).map(nameOfAspect);
      if (aspects.length === 0) continue;
      const pair = `Replicas ${this.#settings.rank} and ${rank}`;
      throw invalid(`${pair} differ in ${aspects.join(', ')}. Give each the same model, data and options.`);
    }
  }

  /** Repeats `attempt` for as long as it needs a peer. */
  async complete(attempt: () => Outcome | Promise<Outcome>): Promise<void> {
    while ((await attempt()) === 'needsPeer') await this.wait();
  }

  /** Waits for a message, a failure or a time-out. */
  async wait(): Promise<void> {
    const deadline = this.#core.wasm.wt_rendezvous_expire(this.#rendezvous);
    if (deadline === Infinity) return; // it has just timed out
    const timer = setTimeout(() => this.#news.open(), Math.min(deadline - performance.now(), LONGEST_TIMER));
    await this.#hearNews().finally(() => clearTimeout(timer));
  }

  receive(key: RendezvousKey): Promise<Uint8Array<ArrayBuffer>> {
    return new Promise((resolve, reject) => {
      if (!this.#rendezvous) throw new WasmTrainError('NETWORK', `Replica ${this.#settings.rank} has left the group.`);
      const ticket = ++this.#tickets;
      this.#served.set(ticket, (result) => (result instanceof WasmTrainError ? reject(result) : resolve(result)));
      scoped(this.#core, (scope) => this.#core.wasm.wt_js_serve(this.#rendezvous, scope.struct(wt_key, key), ticket));
    });
  }

  abort(reason: unknown): void {
    if (!this.#rendezvous) return;
    const error = this.#blameTransport('failed', reason);
    scoped(this.#core, (scope) => this.#core.wasm.wt_js_abort(this.#rendezvous, scope.text(error.message)));
    this.#failure.open(error);
    this.#news.open();
  }

  #blameTransport(how: string, reason: unknown): WasmTrainError {
    const { protocol, rank } = this.#settings;
    return new WasmTrainError('NETWORK', `The "${protocol}" transport of replica ${rank} ${how}: ${reasonOf(reason)}.`);
  }

  async #hearNews(): Promise<void> {
    await abortable(this.#news.opened, this.#call.signal);
    this.#news = new Latch();
  }

  async #fetch(key: RendezvousKey): Promise<void> {
    const core = this.#core;
    try {
      const bytes = (await this.#transport('receive', key)) as Uint8Array;
      if (!this.#rendezvous) return;
      scoped(core, (scope) => {
        const name = scope.struct(wt_key, key);
        core.check(core.wasm.wt_rendezvous_send(this.#rendezvous, name, scope.copy(bytes), bytes.length, core.status));
      });
      this.#news.open();
    } catch (error) {
      this.abort(error);
    }
  }

  async #connect(): Promise<void> {
    const { wasm, status } = this.#core;
    const { protocol, rank, size, timeoutSeconds, types } = this.#settings;
    this.#server = scoped(this.#core, (scope) => {
      const names = scope.copy(Uint32Array.from(types, (type) => scope.text(type)));
      return this.#core.check(wasm.wt_js_server(names, types.length, scope.text(protocol), rank, size, status));
    });
    this.#rendezvous = wasm.wt_server_rendezvous(this.#server);
    await this.#setUp();
    this.#core.check(wasm.wt_server_start(this.#server, status));
    await this.#setUp();
    this.group = this.#core.check(wasm.wt_group_create(this.#rendezvous, 1000 * timeoutSeconds, status));
  }

  async #setUp(): Promise<void> {
    for (const call of this.#due.splice(0)) {
      const made = this.#transport(call).then(ignore, (error: unknown) =>
        this.#blameTransport(`failed in ${call}`, error),
      );
      const ending = abortable(Promise.race([made, this.#failure.opened]), this.#call.signal);
      const failure = await withTimeout(ending, this.#settings.timeoutSeconds).catch((error: unknown) =>
        error instanceof Cancelled ? error : this.#blameTransport('did not reach every peer', error),
      );
      if (failure) throw failure;
    }
  }

  #sayFarewell(code: Code, reason: string): Outcome {
    const { wasm } = this.#core;
    const leave = (scope: Scope) => wasm.wt_group_leave(this.group, wt_code.indexOf(code), scope.text(reason));
    return wt_outcome[scoped(this.#core, leave)];
  }

  /** The run's result stands, whether or not the others answer. */
  async #leave(): Promise<void> {
    const linger = async (): Promise<void> => {
      while (this.group && this.#sayFarewell('OK', '') === 'needsPeer') await this.#hearNews();
    };
    await withTimeout(linger(), this.#settings.timeoutSeconds).catch(ignore);
  }

  async #shutDown(): Promise<void> {
    const { wasm } = this.#core;
    wasm.wt_group_destroy(this.group);
    wasm.wt_server_destroy(this.#server);
    this.group = this.#server = this.#rendezvous = 0;
    // The last answers to peers go out before the transport is told to stop.
    await this.#call.engine.host.yieldToEvents();
    for (const call of this.#due.splice(0)) {
      await withTimeout(this.#transport(call), SHUTDOWN_SECONDS).catch((error: unknown) => {
        const { code, message } = this.#blameTransport(`failed in ${call}`, error);
        this.#call.engine.page.tell('warning', [{ code, message }]);
      });
    }
  }
}
