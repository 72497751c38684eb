import { ignore, Latch, throwIfAborted, Turns } from '../../base/async.js';
import type { StreamStatus } from '../../protocol/reports.js';
import type { Batch, ColumnSpec } from '../../protocol/samples.js';
import { SampleSet, type ColumnSource } from '../data/sample-set.js';
import { Job } from '../job.js';
import type { Prepared } from '../prepared.js';
import type { Session } from '../session.js';
import type { StreamFacts } from './options.js';

/** One sample: what is in the engine already, and the columns that are not. */
interface Staged {
  samples?: SampleSet;
  columns?: ColumnSource[];
}

/** Makes a sample that has been copied ready for its place in the stream. The job lasts as long as the push. */
export type Stage = (job: Job, place: number) => Staged | Promise<Staged>;

/** Carries the samples of one stream to the engine's queue, one at a time and in order. */
export class Feed {
  readonly status: StreamStatus = { pushed: 0, used: 0 };

  readonly #session: Session;
  readonly #turns = new Turns();
  readonly #admission = new Latch();
  readonly #opening = new Latch();
  readonly #closing = new Latch();
  /** True if the caller pushes before it asks how many samples there are already. */
  readonly #hasNewSamples = new Latch<boolean>();
  /** Present from when samples can be staged until the run ends. */
  #job?: Job;
  #isOpen = false;
  #taken = 0;
  #failure?: { reason: unknown };

  constructor(session: Session) {
    this.#session = session;
  }

  /** Resolves when a `close` has its turn. */
  get closed(): Promise<void> {
    return this.#closing.opened;
  }

  get hasFailed(): boolean {
    return this.#failure !== undefined || Boolean(this.#job?.signal.aborted);
  }

  /** Waits until `status` counts the samples of any checkpoint. */
  async storedStatus(): Promise<StreamStatus> {
    this.#hasNewSamples.open(false);
    await this.#admission.opened;
    return { ...this.status };
  }

  /** Lets pushes be staged before the engine has the run, for a run that needs a sample to begin. */
  admit(job: Job): void {
    this.#job = job;
    this.#admission.open();
  }

  /** What makes a prepared run this stream's. */
  connect(job: Job, { trainSamples, validSamples, targets }: StreamFacts): Prepared['stream'] {
    const onStatus = ({ pushed, used }: StreamStatus): void => {
      if (!this.#isOpen) this.#taken = pushed;
      this.#isOpen = true;
      Object.assign(this.status, { pushed: Math.max(pushed, this.#taken), used });
      this.admit(job);
      this.#opening.open();
    };
    return { trainSamples, validSamples, targets, onStatus, hasNewSamples: this.#hasNewSamples.opened };
  }

  push(stage: Stage): Promise<boolean> {
    this.#hasNewSamples.open(true);
    return this.#turns.take(async () => {
      await this.#admission.opened;
      const isTaken = await this.#send(stage);
      if (isTaken) this.status.pushed = ++this.#taken;
      else if (this.#failure) throw this.#failure.reason;
      return isTaken;
    });
  }

  close(): Promise<void> {
    this.#hasNewSamples.open(false);
    return this.#turns.take(async () => {
      this.#closing.open();
      await this.#opening.opened;
      if (this.#job) await this.#session.engine.call('closeQueue', []).catch(ignore);
    });
  }

  abort(reason: unknown): void {
    this.#hasNewSamples.open(false);
    void this.#admission.opened.then(() => this.#job?.abort(reason));
  }

  /** Pushes give false from now on, or reject with the run's failure. */
  end(failure?: { reason: unknown }): void {
    this.#job = undefined;
    this.#failure = failure;
    this.#admission.open();
    this.#opening.open();
  }

  async #send(stage: Stage): Promise<boolean> {
    if (!this.#job) return false;
    const { signal } = this.#job;
    const { engine } = this.#session;
    const job = new Job(engine, signal);
    try {
      const { samples = new SampleSet(engine), columns: sources = [] } = await stage(job, this.#taken);
      await this.#opening.opened;
      if (!this.#job) return false;
      throwIfAborted(signal);
      const columns = sources.map(({ spec, batches: [batch] }): [ColumnSpec, Batch] => [spec, batch]);
      const isTaken = await engine.call('pushSample', [samples.id, columns]);
      if (!isTaken) throwIfAborted(signal);
      return isTaken;
    } finally {
      job.end();
    }
  }
}
