// A machine's speed drifts, so whatever is compared takes turns, a short round at a time.

import { median } from '../page/statistics.js';
import { BUDGET, ROUNDS } from './settings.js';

/** One side of a comparison. `play` does some steps, and gives `{ milliseconds }` for one, and whatever else it saw. */
export class Runner {
  warmUps = [];
  rounds = [];
  #play;
  #seconds = 0;

  constructor(play) {
    this.#play = play;
  }

  async #record(results) {
    const start = performance.now();
    results.push(await this.#play());
    return (performance.now() - start) / 1000;
  }

  /** The first round loads and compiles. If its steps are short, engines need more of them to optimize. */
  async warmUp(leastSeconds = BUDGET / 4) {
    await this.#record(this.warmUps);
    if (this.warmUps[0].milliseconds > 1000) return;
    for (let seconds = 0; seconds < leastSeconds;) seconds += await this.#record(this.warmUps);
  }

  async round() {
    this.#seconds += await this.#record(this.rounds);
  }

  get seconds() {
    return this.#seconds;
  }

  get isDone() {
    return this.rounds.length >= ROUNDS && this.#seconds >= BUDGET;
  }

  median(field) {
    return median(this.rounds.map((round) => round[field]));
  }
}

export async function takeTurns(runners) {
  while (runners.some((runner) => !runner.isDone)) {
    for (const runner of runners) if (!runner.isDone) await runner.round();
  }
}
