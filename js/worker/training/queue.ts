import { wt_admission, wt_queue_options, type Pointer, type Report } from '#core';
import { Latch } from '../../base/async.js';
import type { StreamSettings, TrainRequest } from '../../protocol/training.js';
import type { Call } from '../call.js';
import type { Program } from '../model/programs.js';
import type { Samples } from '../model/samples.js';

/** A `wt_queue` that lasts as long as its run. The run waits here for samples, and a push for room. */
export class Queue {
  readonly pointer: Pointer;
  readonly #call: Call;
  #change = new Latch();
  #hasEnded = false;
  #reportedUsed?: number;

  constructor(call: Call, request: TrainRequest, stream: StreamSettings, { graph }: Program) {
    this.#call = call;
    const { wasm, status } = call.engine.core;
    const samples = call.engine.samples(request.samples).pointer;
    const stepSamples = request.settings.batchSize * request.settings.accumulate;
    const options = call.scope.struct(wt_queue_options, { ...stream, stepSamples });
    this.pointer = call.scope.own(wasm.wt_queue_create(samples, graph, options, status), wasm.wt_queue_destroy);
  }

  /** Resolves at the next `wake`. */
  changed(): Promise<void> {
    return this.#change.opened;
  }

  wake(): void {
    this.#change.open();
    this.#change = new Latch();
  }

  /** Returns whether the sample was taken. */
  async push(sample: Samples): Promise<boolean> {
    const { core } = this.#call.engine;
    while (!this.#hasEnded) {
      const admission = wt_admission[core.wasm.wt_queue_push(this.pointer, sample.pointer, core.status)];
      if (admission === 'refused') throw core.error();
      if (admission !== 'noRoom') {
        this.wake();
        return admission === 'taken';
      }
      await this.changed();
    }
    return false;
  }

  close(): void {
    if (!this.#hasEnded) this.#call.engine.core.wasm.wt_queue_close(this.pointer);
    this.wake();
  }

  /** From now on it takes nothing, so that the run's last save holds every sample that was taken. */
  end(): void {
    this.#hasEnded = true;
    this.wake();
  }

  /** The page counts its pushes, so it is told only when more are used. */
  report({ pushed, used }: Report): void {
    if (used === this.#reportedUsed) return;
    this.#reportedUsed = used;
    this.#call.engine.page.tell('queue', [{ pushed, used }], this.#call.id);
  }
}
