import { onAbort } from '../base/async.js';
import type { Commands } from '../protocol/commands.js';
import type { Connection } from './connection.js';
import { SampleSet, type ColumnSource } from './data/sample-set.js';

/** One call of a model or task: what aborts it, and the samples that it has in the engine. */
export class Job {
  readonly #engine: Connection;
  readonly #controller = new AbortController();
  readonly #cleanups: (() => void)[];

  constructor(engine: Connection, signal: AbortSignal | undefined) {
    this.#engine = engine;
    this.#cleanups = [onAbort(signal, (reason) => this.abort(reason))];
  }

  /** Aborts with the caller's signal, on `dispose`, and when one of the caller's callbacks throws. */
  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  abort(reason: unknown): void {
    this.#controller.abort(reason);
  }

  /** A command that ends when the job is aborted. */
  call<Name extends keyof Commands>(command: Name, ...args: Parameters<Commands[Name]>) {
    return this.#engine.call(command, args, { signal: this.signal });
  }

  /** An empty set that lasts as long as the job. */
  newSamples(): SampleSet {
    const samples = new SampleSet(this.#engine);
    this.#cleanups.push(() => samples.release());
    return samples;
  }

  upload(columns: ColumnSource[]): Promise<SampleSet> {
    return this.newSamples().upload(columns, this.signal);
  }

  end(): void {
    for (const cleanup of this.#cleanups.splice(0)) cleanup();
  }
}
