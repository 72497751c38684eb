import { abortable, ignore, throwIfAborted, Turns } from '../base/async.js';
import { WasmTrainError } from '../base/errors.js';
import type { Connection } from './connection.js';
import { Job } from './job.js';

/** A run of training, as other calls see it. */
export interface Running {
  readonly isEnding: boolean;
  stop(): void;
}

/** Runs a model's calls one at a time, in the order in which they were made. Training runs beside those that read. */
export class Calls {
  readonly #engine: Connection;
  readonly #turns = new Turns();
  readonly #jobs = new Set<Job>();
  #run?: { running: Running; ended: Promise<void> };
  #isClosed = false;

  constructor(engine: Connection) {
    this.#engine = engine;
  }

  /** Runs a call that `dispose` aborts. */
  async asJob<T>(signal: AbortSignal | undefined, work: (job: Job) => Promise<T>): Promise<T> {
    this.throwIfDisposed();
    throwIfAborted(signal);
    const job = new Job(this.#engine, signal);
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

  /** The same for a run, which begins after the calls before it, and then lets later ones go by. */
  train<T>(job: Job, running: Running, work: () => Promise<T>): Promise<T> {
    this.#refuseIfTraining('fit');
    const before = this.#run?.ended ?? Promise.resolve();
    const result = abortable(before, job.signal)
      .then(() => this.inTurn(job, () => Promise.resolve()))
      .then(work);
    // A run that is aborted while it waits is not over until the one before it is.
    const run = { running, ended: Promise.allSettled([result, before]).then(ignore) };
    this.#run = run;
    void run.ended.then(() => this.#run === run && (this.#run = undefined));
    return result.finally(() => running.stop()); // so that the next call does not find it running
  }

  /** Keeps other calls out for a part of a job, as a task's `fit` must while it changes the graph. */
  inTurn<T>(job: Job, work: (job: Job) => Promise<T>): Promise<T> {
    return this.#turns.take(() => work(job), job.signal);
  }

  stopTraining(): void {
    this.#run?.running.stop();
  }

  /** True when there is no run, too. */
  isEnding(): boolean {
    return this.#run?.running.isEnding ?? true;
  }

  throwIfDisposed(): void {
    if (this.#isClosed) throw disposed();
  }

  /** Aborts every call, and waits for a run to save its checkpoint. */
  async close(): Promise<void> {
    this.#isClosed = true;
    for (const job of this.#jobs) job.abort(disposed());
    await this.#run?.ended;
  }

  #refuseIfTraining(what: string): void {
    if (this.isEnding()) return;
    throw new WasmTrainError('BUSY', `The model is training. Wait for that fit, stop it or abort it before ${what}.`);
  }
}

export function disposed(): WasmTrainError {
  return new WasmTrainError('DISPOSED', 'The model has been disposed of. Create or load it again.');
}
