import { abortable, ignore, throwIfAborted, Turns } from '../base/async.js';
import { WasmTrainError } from '../base/errors.js';
import { boolean, count, signal, seedOption, type Options } from '../base/options.js';
import type { Files, ModelHeader } from '../formats/model-file.js';
import type { Graph } from '../graph/graph.js';
import { mapWeights, weightsOf, type GraphSpec, type WeightSpec } from '../graph/spec.js';
import type { FitResult, NetworkInfo } from '../protocol/reports.js';
import { ENGINE_FILE_RULES } from './builds.js';
import { CheckpointCallbacks } from './checkpoints/callbacks.js';
import { StoreLocation, type LockOwner } from './checkpoints/store-location.js';
import { Connection } from './connection.js';
import type { Training } from './fit-options.js';
import { Fit, type Prepared } from './fit.js';
import { Job } from './job.js';

/** `stopped` resolves on `stop`, for a preparation that might otherwise wait for ever. */
type Prepare = (job: Job, stopped: Promise<void>) => Promise<Prepared>;

export const MODEL_RULES = { seed: seedOption, threads: count, fuse: boolean, signal, ...ENGINE_FILE_RULES };

/**
 * One engine and the model in it: what `Model` and the tasks are built on.
 *
 * Calls run one at a time, in the order in which they were made. A `fit` runs beside those that only read.
 */
export class Session implements LockOwner {
  readonly callbacks: CheckpointCallbacks;
  graph!: Graph;
  info!: NetworkInfo;
  /** Each trainable weight's factor on the learning rate. */
  rates = new Map<string, number>();

  readonly #chosenSeed?: number;
  readonly #turns = new Turns();
  readonly #jobs = new Set<Job>();
  readonly #cleanups: (() => Promise<void>)[] = [];
  #run?: { fit: Fit; ended: Promise<void> };
  #lastCheckpoint?: { location: StoreLocation; name: string };
  #onWarning: Training['onWarning'];
  #disposal?: Promise<void>;

  private constructor(
    readonly engine: Connection,
    chosenSeed: number | undefined,
  ) {
    this.#chosenSeed = chosenSeed;
    this.callbacks = new CheckpointCallbacks(this);
    engine.listeners.warning = ({ code, message }) => this.warn(new WasmTrainError(code, message));
  }

  /** Starts an engine, and ends it again unless `setUp` succeeds. `savedSeed` serves if the caller chose none. */
  static async open<T>(
    options: Options<typeof MODEL_RULES>,
    setUp: (session: Session) => Promise<T>,
    savedSeed?: number,
  ): Promise<T> {
    const seed = options.seed ?? savedSeed ?? crypto.getRandomValues(new Uint32Array(1))[0];
    const session = new Session(await Connection.open({ ...options, seed }), options.seed);
    try {
      const result = await setUp(session);
      throwIfAborted(options.signal);
      return result;
    } catch (error) {
      await session.dispose();
      throw error;
    }
  }

  /** The weights that the optimizer can move, which leaves out running statistics. */
  get learnable(): string[] {
    return weightsOf(this.graph.spec).flatMap(({ name, follows }) => (follows === undefined ? [name] : []));
  }

  /**
   * Makes `graph` the model. A weight with an initializer starts afresh. One without keeps its value if the model has
   * it already, and is otherwise the caller's to write. `adjust` may change a weight's initializer and dtype.
   */
  async define(graph: Graph, signal?: AbortSignal, adjust = (weight: WeightSpec) => weight): Promise<void> {
    const spec = mapWeights(graph.spec, adjust);
    const known = this.info as NetworkInfo | undefined;
    this.info = await this.engine.call('define', [spec], { signal });
    this.graph = graph;
    const rates = weightsOf(spec).map(({ name, initializer, frozen, follows }): [string, number] => {
      if (follows !== undefined) return [name, 0];
      return [name, initializer || !known?.weightShapes.has(name) ? Number(!frozen) : (this.rates.get(name) ?? 0)];
    });
    this.rates = new Map(rates.filter(([, rate]) => rate > 0));
  }

  async setRates(rates: Map<string, number>): Promise<void> {
    await this.engine.call('setRates', [rates]);
    this.rates = rates;
  }

  /** A graph over the model's weights, in the form that the engine compiles and checkpoints know it by. */
  program(graph = this.graph): string {
    return JSON.stringify(this.#settle(graph.spec, () => ({})));
  }

  /** A model file. It holds the weights `names`, by default all. The caller has the turn. */
  encode(
    signal: AbortSignal,
    task?: ModelHeader['task'],
    names?: string[],
    files: Files = new Map(),
  ): Promise<Uint8Array<ArrayBuffer>> {
    const graph = this.#settle(this.graph.spec, ({ name, follows }) =>
      this.rates.has(follows ?? name) ? {} : { frozen: true },
    );
    return this.engine.call('encodeWeights', [names ?? [...this.info.weightShapes.keys()], { graph, task }, files], {
      signal,
    });
  }

  /** Runs a call that `dispose` aborts. */
  async asJob<T>(signal: AbortSignal | undefined, work: (job: Job) => Promise<T>): Promise<T> {
    this.throwIfDisposed();
    throwIfAborted(signal);
    const job = new Job(this.engine, signal);
    this.#jobs.add(job);
    try {
      return await work(job);
    } finally {
      this.#jobs.delete(job);
      job.end();
    }
  }

  /** Runs a call that leaves the weights alone, in its turn. */
  read<T>(signal: AbortSignal | undefined, work: (job: Job) => Promise<T>): Promise<T> {
    return this.asJob(signal, (job) => this.inTurn(job, work));
  }

  /** Runs a call that changes the model. It waits for a run that is ending, and is refused by any other. */
  change<T>(what: string, signal: AbortSignal | undefined, work: (job: Job) => Promise<T>): Promise<T> {
    return this.asJob(signal, async (job) => {
      this.#refuseIfTraining(what);
      if (this.#run) await abortable(this.#run.ended, job.signal);
      return this.inTurn(job, work);
    });
  }

  /** Keeps other calls out for a part of a job, as a task's `fit` must while it changes the graph. */
  inTurn<T>(job: Job, work: (job: Job) => Promise<T>): Promise<T> {
    return this.#turns.take(() => work(job), job.signal);
  }

  /** Runs `prepare` and then the training, with the checkpoint's name locked throughout. */
  fit(options: Training, prepare: Prepare): Promise<FitResult> {
    return this.asJob(options.signal, (job) => {
      this.#refuseIfTraining('fit');
      const fit = new Fit(this.engine, job, options);
      const before = this.#run?.ended ?? Promise.resolve();
      const result = this.#train(fit, job, before, options, prepare);
      // A run that is aborted while it waits is not over until the one before it is.
      const run = { fit, ended: Promise.allSettled([result, before]).then(ignore) };
      this.#run = run;
      void run.ended.then(() => this.#run === run && (this.#run = undefined));
      return result.finally(() => fit.stop()); // so that the next call does not find it running
    });
  }

  /** While `work` runs, the heap does not grow past `limit`. */
  async withinLimit<T>(limit: number | undefined, work: () => Promise<T>): Promise<T> {
    if (limit === undefined) return work();
    await this.engine.call('limitMemory', [limit]);
    try {
      return await work();
    } finally {
      await this.engine.call('limitMemory', [Infinity]).catch(ignore);
    }
  }

  stop(): void {
    this.#run?.fit.stop();
  }

  isEnding(): boolean {
    return this.#run?.fit.isEnding ?? true;
  }

  /** Runs `work` as the writer of the checkpoint that this model last used, if it has used one. */
  withLastLock<T>(work: () => Promise<T>): Promise<T> {
    const last = this.#lastCheckpoint;
    return last ? last.location.withLock(last.name, this, work) : work();
  }

  /** By default it goes to the listener of the last `fit`. */
  warn(warning: WasmTrainError, listener = this.#onWarning): void {
    const log = (): void => console.warn(`wasmtrain: ${warning.message}`);
    new Promise((resolve) => resolve((listener ?? log)(warning))).catch(log);
  }

  throwIfDisposed(): void {
    if (this.#disposal) throw disposed();
  }

  /** For what a task keeps beside the engine, such as a tokenizer. */
  onDispose(cleanup: () => Promise<void>): void {
    this.#cleanups.push(cleanup);
  }

  dispose(): Promise<void> {
    this.#disposal ??= (async () => {
      for (const job of this.#jobs) job.abort(disposed());
      await this.#run?.ended;
      await this.callbacks.settle();
      await Promise.all([this.engine.close(), ...this.#cleanups.map((cleanup) => cleanup())]);
    })();
    return this.#disposal;
  }

  async #train(fit: Fit, job: Job, before: Promise<void>, options: Training, prepare: Prepare) {
    // Replica 0 keeps the checkpoint of a whole group.
    const checkpoint = options.replicas?.rank ? undefined : options.checkpoint;
    const location = checkpoint && new StoreLocation(checkpoint.store);
    await abortable(before, job.signal);
    await this.inTurn(job, () => Promise.resolve());
    await abortable(this.callbacks.settle(), job.signal);
    this.#onWarning = options.onWarning;
    this.callbacks.seconds = checkpoint?.callbackSeconds;

    const train = (): Promise<FitResult> =>
      this.withinLimit(options.memoryLimit, async () =>
        fit.train(await prepare(job, fit.stopped), location, this.#chosenSeed),
      );
    if (!checkpoint || !location) return train();
    const trainWithStore = (): Promise<FitResult> => {
      this.#lastCheckpoint = { location, name: checkpoint.name };
      this.engine.listeners.store = (operation, key, bytes) => location.open()[operation](key, bytes as Uint8Array);
      return train();
    };
    return location.withLock(checkpoint.name, this, trainWithStore, job.signal);
  }

  #refuseIfTraining(what: string): void {
    if (this.isEnding()) return;
    throw new WasmTrainError('BUSY', `The model is training. Wait for that fit, stop it or abort it before ${what}.`);
  }

  #settle(spec: GraphSpec, extras: (weight: WeightSpec) => Partial<WeightSpec>): GraphSpec {
    return mapWeights(spec, (weight) => {
      const { kind, name, follows, decay } = weight;
      return { kind, name, shape: this.info.weightShapes.get(name) ?? weight.shape, follows, decay, ...extras(weight) };
    });
  }
}

export function disposed(): WasmTrainError {
  return new WasmTrainError('DISPOSED', 'The model has been disposed of. Create or load it again.');
}
