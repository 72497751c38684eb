import { abortable, ignore, Latch, throwIfAborted } from '../base/async.js';
import { WasmTrainError } from '../base/errors.js';
import { onDemand } from '../base/on-demand.js';
import { host } from '../host.js';
import type { Listeners } from '../protocol/messages.js';
import type { FitResult } from '../protocol/reports.js';
import type { CheckpointSettings } from '../protocol/training.js';
import type { Running } from './calls.js';
import { StoreLocation } from './checkpoints/store-location.js';
import type { Connection } from './connection.js';
import type { SampleSet } from './data/sample-set.js';
import { withinLimit } from './estimate.js';
import { overDefaults, planRun, type DataFacts, type Plan, type Training } from './fit-options.js';
import type { Job } from './job.js';
import type { Prepared } from './prepared.js';
import type { OwnRun } from './replicas/own-run.js';
import type { Session } from './session.js';
import { planStream } from './streams/options.js';

const DEFAULT_KEEP = 2;

function loadGroup(signal: AbortSignal) {
  return abortable(onDemand('replicas', import('./replicas/group.js')), signal);
}

/** `stopped` resolves on `stop`, for a preparation that might otherwise wait for ever. */
type Prepare = (job: Job, stopped: Promise<void>) => Promise<Prepared>;

/** Runs `prepare` and then the training, with the checkpoint's name locked throughout. */
export function runFit(session: Session, options: Training, prepare: Prepare): Promise<FitResult> {
  const { engine, calls, callbacks } = session;
  return calls.asJob(options.signal, (job) => {
    // Replica 0 keeps the checkpoint of a whole group.
    const checkpoint = options.replicas?.rank ? undefined : options.checkpoint;
    const location = checkpoint && new StoreLocation(checkpoint.store);
    const fit = new Fit(engine, job, { ...options, proximalMu: session.proximalMu });
    const train = async (): Promise<FitResult> => {
      await job.call('noteStart', checkpoint?.name, session.chosenSeed !== undefined);
      return withinLimit(engine, options.memoryLimit, async () =>
        fit.train(await prepare(job, fit.stopped), location, session.chosenSeed),
      );
    };

    return calls.train(job, fit, async () => {
      // Preparing the data may take long, and the network need not last.
      if (options.replicas) loadGroup(job.signal).catch(ignore);
      await abortable(callbacks.settle(), job.signal);
      await session.beforeFit?.(options, job);
      session.warnings.listener = options.onWarning;
      callbacks.seconds = checkpoint?.callbackSeconds;
      if (!checkpoint || !location) return train();
      const trainWithStore = (): Promise<FitResult> => {
        callbacks.lastCheckpoint = { location, name: checkpoint.name };
        engine.listeners.store = (operation, key, bytes) => location.open()[operation](key, bytes as Uint8Array);
        return train();
      };
      return location.withLock(checkpoint.name, calls, trainWithStore, job.signal);
    });
  });
}

/** The page's side of one call of `fit`. */
class Fit implements Running {
  readonly #engine: Connection;
  readonly #job: Job;
  readonly #options: Training;
  readonly #stop = new Latch();
  #isStopped = false;
  #isTraining = false;
  #hasCallbackFailed = false;

  constructor(engine: Connection, job: Job, options: Training) {
    this.#engine = engine;
    this.#job = job;
    this.#options = options;
  }

  get isEnding(): boolean {
    return this.#isStopped || this.#job.signal.aborted;
  }

  get stopped(): Promise<void> {
    return this.#stop.opened;
  }

  stop(): void {
    this.#isStopped = true;
    this.#stop.open();
    if (this.#isTraining) this.#engine.send('stop', []);
  }

  async train(prepared: Prepared, location: StoreLocation | undefined, seed: number | undefined): Promise<FitResult> {
    const { graph, definition, samples, validation, dataId, defaults, stream } = prepared;
    const { signal } = this.#job;
    const isSet = typeof validation === 'object';
    const options = overDefaults(defaults, this.#options);
    const checkpoint = location && { ...this.#checkpointSettings(location), base: prepared.base };
    const resumesVersion1 = checkpoint?.resume && (await this.#job.call('holdsVersion1Run', checkpoint));
    const facts = { ...prepared, count: samples.count, validation: isSet || validation, resumesVersion1 };
    const request = {
      ...(stream ? planStream(options, facts, stream) : await this.#plan(options, facts, samples)),
      graph,
      definition,
      samples: samples.id,
      validation: isSet ? validation.id : undefined,
      checkpoint,
      memoryLimit: options.memoryLimit,
      seed,
      dataId,
      isStopped: this.#isStopped,
      reportsSteps: options.onStep !== undefined,
      awaitsEpochs: options.onEpoch !== undefined,
    };

    const start: OwnRun['start'] = (replica, signal, listeners) =>
      this.#engine.call('fit', [{ ...request, replica, isStopped: this.#isStopped }], {
        signal,
        transfer: Object.values(replica?.ports ?? []),
        listeners: { ...this.#listeners(prepared), ...listeners },
      });
    const { replicas } = options;
    const running = replicas
      ? loadGroup(signal).then(({ trainInGroup }) =>
          trainInGroup({ engine: this.#engine, request, signal, start }, replicas),
        )
      : start(undefined, signal);
    this.#isTraining = true;
    const stopListening = host().onHidden(() => this.#engine.send('saveNow', []));
    try {
      const { failedSave, ...result } = await running;
      // A short run may be over before an abort from one of its own callbacks reaches the worker.
      throwIfAborted(signal);
      if (result.steps > 0) await prepared.conclude?.(this.#isStopped);
      return failedSave
        ? { ...result, checkpointError: new WasmTrainError(failedSave.code, failedSave.message) }
        : result;
    } finally {
      this.#isTraining = false;
      stopListening();
    }
  }

  /** Copies and rare labels may change how many samples are held out, and with that the length of an epoch. */
  async #plan(options: Training, facts: DataFacts, samples: SampleSet): Promise<Plan> {
    const plan = planRun(options, facts);
    if (plan.settings.heldOut === 0) return plan;
    return planRun(options, { ...facts, heldOut: await this.#job.call('countHeldOut', samples.id, plan.settings) });
  }

  #checkpointSettings(location: StoreLocation): CheckpointSettings {
    const options = this.#options.checkpoint as NonNullable<Training['checkpoint']>;
    const { name, everySteps, everySeconds, keep = DEFAULT_KEEP } = options;
    return { name, everySteps, everySeconds, keep, resume: options.resume !== false, store: location.address };
  }

  #listeners({ stream }: Prepared): Partial<Listeners> {
    const { onStep, onEpoch } = this.#options;
    return {
      steps: (reports) => onStep && reports.forEach((report) => void this.#notify(onStep, report)),
      queue: (status) => stream?.onStatus(status),
      hasNewSamples: () => Promise.race([stream?.hasNewSamples ?? false, this.stopped.then(() => false)]),
      epoch: (report) => abortable(this.#notify(onEpoch ?? ignore, report), this.#job.signal).catch(ignore),
    };
  }

  /** A callback that fails ends the run, as an abort with its error would. */
  async #notify<T>(callback: (report: T) => unknown, report: T): Promise<void> {
    try {
      if (!this.#hasCallbackFailed) await callback(report);
    } catch (error) {
      this.#hasCallbackFailed = true;
      this.#job.abort(error);
    }
  }
}
