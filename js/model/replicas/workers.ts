// Replicas in workers of their own, which last for one `fit`. The model's engine is replica 0.

import { abortable, LONGEST_TIMER, onAbort, withTimeout } from '../../base/async.js';
import { hasCode, reasonOf, WasmTrainError } from '../../base/errors.js';
import { weightsOf, type GraphSpec } from '../../graph/spec.js';
import { host } from '../../host.js';
import type { RunResult } from '../../protocol/reports.js';
import { Connection } from '../connection.js';
import { readWeights } from '../files/read-weights.js';
import type { Replicas } from './option.js';
import type { OwnRun } from './own-run.js';

const CLOSING_SECONDS = 1;

/** `ports[a][b]` is replica a's end of its channel to replica b. Messages go from worker to worker, past the page. */
function connectAll(size: number): MessagePort[][] {
  const ports = Array.from({ length: size }, (): MessagePort[] => []);
  for (let a = 0; a < size; a++) {
    for (let b = a + 1; b < size; b++) ({ port1: ports[a][b], port2: ports[b][a] } = new MessageChannel());
  }
  return ports;
}

function blame(rank: number, error: unknown): WasmTrainError {
  if (hasCode(error, 'OUT_OF_MEMORY')) {
    return new WasmTrainError(error.code, `Replica ${rank} ran out of memory, so use fewer. ${error.message}`);
  }
  const reason = reasonOf((error instanceof Error && error.cause) || error);
  const message = `The worker of replica ${rank} failed: ${reason}. The model is unharmed: call fit again.`;
  return new WasmTrainError('WORKER_FAILED', message, { cause: error });
}

class Workers {
  readonly #run: OwnRun;
  readonly #replicas: Replicas;
  /** Aborts with the caller's signal, when a worker fails, and at the end. */
  readonly #controller = new AbortController();
  /** From rank 1 on. */
  readonly #engines: Connection[] = [];

  constructor(run: OwnRun, replicas: Replicas) {
    this.#run = run;
    this.#replicas = replicas;
  }

  async train(): Promise<RunResult> {
    const stopListening = onAbort(this.#run.signal, (reason) => this.#controller.abort(reason));
    try {
      await this.#open();
      await this.#copyWeights();
      const { samples, validation } = this.#run.request;
      for (const id of validation === undefined ? [samples] : [samples, validation]) await this.#copySamples(id);
      return await this.#fit();
    } finally {
      stopListening();
      this.#controller.abort();
      await Promise.all(
        this.#engines.map((engine) => withTimeout(engine.close(), CLOSING_SECONDS).catch(() => engine.terminate())),
      );
    }
  }

  /** Waits for something that each of the other replicas does, and names the one that fails or stalls. */
  async #awaitAll(work: Promise<unknown>[]): Promise<void> {
    const { timeoutSeconds } = this.#replicas;
    const { signal } = this.#controller;
    const bounded = work.map((each, index) =>
      withTimeout(abortable(each, signal), timeoutSeconds).catch((error: unknown) => {
        throw signal.aborted ? error : blame(index + 1, error);
      }),
    );
    await Promise.all(bounded);
  }

  #open(): Promise<void> {
    const { size } = this.#replicas;
    const { options } = this.#run.engine;
    const threads = Math.min(options.threads ?? Infinity, Math.max(1, Math.floor(host().cores() / size)));
    const open = async (_: unknown, index: number): Promise<void> => {
      this.#engines[index] = await Connection.open({ ...options, threads, signal: this.#controller.signal });
    };
    return this.#awaitAll(Array.from({ length: size - 1 }, open));
  }

  /** Trainable values reach the replicas when they catch up. Of the frozen, only those that this run reads are copied. */
  async #copyWeights(): Promise<void> {
    const { engine: own, request } = this.#run;
    const used = new Map(weightsOf(JSON.parse(request.graph) as GraphSpec).map((weight) => [weight.name, weight]));
    const weights = (await own.call('listWeights', [])).filter(({ name, rate }) => rate > 0 || used.has(name));
    const values = weights.map((weight) => ({ ...used.get(weight.name), ...weight, frozen: true }));
    const rates = new Map(weights.map(({ name, rate }) => [name, rate]));
    await this.#awaitAll(this.#engines.map((engine) => engine.call('define', [{ values, outputs: [] }])));
    await this.#awaitAll(this.#engines.map((engine) => engine.call('setRates', [rates])));

    // A piece at a time and in their own types, since quantizing again would change them.
    const frozen = weights.flatMap(({ name, dtype = 'float32', rate }) => (rate === 0 ? [{ name, dtype }] : []));
    const copy = (index: number, first: number, bytes: Uint8Array): Promise<void> => {
      const { name, dtype } = frozen[index];
      return this.#awaitAll(this.#engines.map((engine) => engine.call('writeWeight', [name, first, bytes, dtype])));
    };
    await readWeights(own, frozen, copy, this.#controller.signal);
  }

  async #copySamples(id: number): Promise<void> {
    for (let first = 0; ;) {
      const blocks = await this.#run.engine.call('readSamples', [id, first], { signal: this.#controller.signal });
      if (blocks.length === 0) return;
      await this.#awaitAll(this.#engines.map((engine) => engine.call('writeSamples', [id, blocks])));
      first += blocks.length;
    }
  }

  #fit(): Promise<RunResult> {
    const { request } = this.#run;
    const { size, timeoutSeconds } = this.#replicas;
    const ports = connectAll(size);
    const common = { protocol: 'messagePort', types: ['messagePort'], accepting: 0, size };
    this.#engines.forEach((engine, index) => {
      const rank = index + 1;
      // Replica 0 keeps the time. The others wait for as long as its saves and callbacks take.
      const replica = { ...common, rank, timeoutSeconds: LONGEST_TIMER / 1000, ports: ports[rank] };
      const unwatched = { reportsSteps: false, awaitsEpochs: false };
      const theirs = { ...request, ...unwatched, replica, checkpoint: undefined, isStopped: false };
      engine.call('fit', [theirs], { transfer: Object.values(ports[rank]) }).catch((error: unknown) => {
        // Replica 0 has these from the group itself, or meets them too. Which of the two is first must not matter.
        if (!hasCode(error, 'NETWORK', 'NON_FINITE', 'INVALID_ARGUMENT', 'UNSUPPORTED'))
          this.#controller.abort(blame(rank, error));
      });
    });
    return this.#run.start({ ...common, rank: 0, timeoutSeconds, ports: ports[0] }, this.#controller.signal);
  }
}

export function trainWithWorkers(run: OwnRun, replicas: Replicas): Promise<RunResult> {
  return new Workers(run, replicas).train();
}
