import { wt_outcome, type Outcome, type Pointer } from '#core';
import type { Engine } from './engine.js';
import { Scope } from './wasm/scope.js';

/** Thrown through a command that was cancelled. The page rejects with the signal's own reason. */
export class Cancelled extends Error {}

/** One call from the page: its cancellation, its share of the worker's time, and the C objects that it owns. */
export class Call {
  readonly scope: Scope;
  readonly executor: Pointer;
  /** The buffers of the result that move to the page instead of being copied. */
  readonly transfer: Transferable[] = [];
  /** Runs whenever the call is about to let other messages in. */
  beforePause?: () => void;

  readonly #call: Pointer;
  readonly #waits = new AbortController();
  #deadline: number;

  constructor(
    readonly engine: Engine,
    readonly id: number,
  ) {
    const { wasm, status } = engine.core;
    this.scope = new Scope(engine.core);
    this.#call = this.scope.own(
      engine.core.unlimited(() => wasm.wt_js_begin_call(engine.pool, id, status)),
      wasm.wt_js_end_call,
    );
    this.executor = wasm.wt_js_executor(this.#call);
    this.#deadline = performance.now() + engine.sliceMilliseconds;
  }

  /** Aborts with `Cancelled`, to end whatever the call is waiting for. */
  get signal(): AbortSignal {
    return this.#waits.signal;
  }

  cancel(): void {
    this.engine.core.wasm.wt_js_cancel(this.#call);
  }

  /** The core's cancellation manager calls this, once. */
  wake(): void {
    this.#waits.abort(new Cancelled());
  }

  /** Long work awaits this often. It lets other messages in once the slice is used up, and throws on a cancel. */
  async breathe(): Promise<void> {
    if (performance.now() >= this.#deadline) {
      this.beforePause?.();
      await this.engine.host.yieldToEvents();
      this.#deadline = performance.now() + this.engine.sliceMilliseconds;
    }
    if (this.engine.core.wasm.wt_js_is_cancelled(this.#call)) throw new Cancelled();
  }

  /** Calls an `advance` function of the core once, and throws if it was cancelled or failed. */
  attempt(advance: (deadline: number) => number): Outcome {
    const outcome = wt_outcome[advance(this.#deadline)];
    if (outcome === 'cancelled') throw new Cancelled();
    if (outcome === 'failed') throw this.engine.core.error();
    return outcome;
  }

  /** Calls an `advance` function of the core, slice after slice, until it has something to report. */
  async pump(advance: (deadline: number) => number): Promise<Outcome> {
    for (;;) {
      await this.breathe();
      const outcome = this.attempt(advance);
      if (outcome !== 'paused') return outcome;
    }
  }

  /** Goes through `total` items in pieces, breathing between them. */
  async inPieces(total: number, piece: number, work: (first: number, count: number) => void): Promise<void> {
    for (let first = 0; first < total; first += piece) {
      await this.breathe();
      work(first, Math.min(piece, total - first));
    }
  }
}
