import type { Report } from '#core';
import { LARGEST_INT32 } from '../../base/options.js';
import type { StepReport } from '../../protocol/reports.js';
import type { Call } from '../call.js';

/** Steps that come faster than this reach the page in batches, so that a tiny model cannot flood it. */
const BATCH_MILLISECONDS = 2;
/** The pace is an average in which the last few seconds count most. */
const PACE_MEMORY_SECONDS = 5;

/** Tells the page of each step, with the pace and the time left. */
export class StepReporter {
  readonly #call: Call;
  readonly #isHeard: boolean;
  readonly #beforeFlush: () => void;
  #unsent: StepReport[] = [];
  #sentAt = -Infinity;
  #steppedAt = performance.now();
  #recent = { steps: 0, samples: 0, seconds: 0 };

  constructor(call: Call, isHeard: boolean, beforeFlush: () => void) {
    this.#call = call;
    this.#isHeard = isHeard;
    this.#beforeFlush = beforeFlush;
    call.beforePause = () => this.flush();
  }

  add({ step, totalSteps: limit, epoch, loss, learningRate, samples }: Report): void {
    const now = performance.now();
    // A coarse clock may not have moved.
    const seconds = Math.max(now - this.#steppedAt, 0.001) / 1000;
    const kept = Math.exp(-seconds / PACE_MEMORY_SECONDS);
    const recent = this.#recent;
    recent.steps = kept * recent.steps + 1;
    recent.samples = kept * recent.samples + samples;
    recent.seconds = kept * recent.seconds + seconds;
    this.#steppedAt = now;

    // A run with no end has the largest limit that the core takes.
    const totalSteps = limit === LARGEST_INT32 ? Infinity : limit;
    const samplesPerSecond = recent.samples / recent.seconds;
    const secondsLeft = ((totalSteps - step) * recent.seconds) / recent.steps;
    this.#unsent.push({ step, totalSteps, epoch, loss, learningRate, samplesPerSecond, secondsLeft });
    if (now - this.#sentAt >= BATCH_MILLISECONDS) this.flush();
  }

  flush(): void {
    this.#beforeFlush();
    if (this.#unsent.length === 0) return;
    if (this.#isHeard) this.#call.engine.page.tell('steps', [this.#unsent], this.#call.id);
    this.#unsent = [];
    this.#sentAt = performance.now();
  }
}
