import { ignore } from '../../base/async.js';
import { WasmTrainError } from '../../base/errors.js';
import { host } from '../../host.js';
import type { FitResult, StreamStatus } from '../../protocol/reports.js';
import type { Session } from '../session.js';
import { Feed, type Stage } from './feed.js';
import { checkEndless, type Streaming } from './options.js';

/** What a model or task brings to a stream. */
export interface StreamSource {
  /** Starts the run, and connects it to `feed`. */
  fit(feed: Feed): Promise<FitResult>;
  /** Takes what it needs of a sample now, since the caller may change it. */
  copy(sample: unknown): Stage;
  /** The file for `saveTo`. */
  encode(): Promise<Uint8Array<ArrayBuffer>>;
}

/** A run that learns from samples as they are pushed. */
export class StreamTrainer<Sample> {
  /** Gives what `fit` gives, once the model has been written to `saveTo`. */
  readonly done: Promise<FitResult>;

  readonly #session: Session;
  readonly #source: StreamSource;
  readonly #feed: Feed;
  readonly #total: number;
  #isClosed = false;
  #writable?: WritableStream<Sample>;

  /** @internal */
  constructor(session: Session, options: Streaming, source: StreamSource) {
    session.calls.throwIfDisposed();
    checkEndless(options);
    this.#session = session;
    this.#source = source;
    this.#feed = new Feed(session);
    this.#total = (options.trainSamples ?? Infinity) + (options.validSamples ?? 0);
    this.done = this.#run(options);
    // The caller may still be pushing when the run fails, and then hears of it from `push`.
    this.done.catch(ignore);
  }

  /** Takes samples as `push` does, but skips one that is refused, with a warning. Closing it closes the trainer. */
  get writable(): WritableStream<Sample> {
    return (this.#writable ??= new WritableStream({
      write: (sample) => this.#write(sample),
      close: () => this.close(),
      abort: (reason) => this.#feed.abort(reason),
    }));
  }

  /**
   * Copies one sample. Resolves to true once it is in the queue, which in an endless stream may first have to make room,
   * or to false if no more are wanted. A bad sample is rejected, and the run goes on.
   */
  async push(sample: Sample): Promise<boolean> {
    if (this.#isClosed || this.#feed.status.pushed >= this.#total) return false;
    return this.#feed.push(this.#source.copy(sample));
  }

  /** The counts as they stand. Await it after a reload: that waits until the checkpoint has been read. */
  status(): StreamStatus & PromiseLike<StreamStatus> {
    const feed = this.#feed;
    const then: PromiseLike<StreamStatus>['then'] = (...handlers) => feed.storedStatus().then(...handlers);
    return Object.defineProperty({ ...feed.status, then }, 'then', { enumerable: false });
  }

  /** Takes no more samples, and trains on with those pushed so far. */
  close(): Promise<void> {
    this.#isClosed = true;
    return this.#feed.close();
  }

  async #run({ saveTo }: Streaming): Promise<FitResult> {
    const result = await this.#source.fit(this.#feed).catch((reason: unknown) => {
      this.#feed.end({ reason });
      throw reason;
    });
    this.#feed.end();
    await saveTo?.(await this.#source.encode());
    return result;
  }

  async #write(sample: Sample): Promise<void> {
    const isTaken = await this.push(sample).catch((error: unknown) => {
      if (this.#feed.hasFailed || !(error instanceof WasmTrainError)) throw error;
      this.#session.warnings.warn(new WasmTrainError(error.code, `A sample was skipped: ${error.message}`));
    });
    // A source that is always ready would otherwise never let the page run again.
    if (!isTaken) await host().yieldToEvents();
  }
}
