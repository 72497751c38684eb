import type { Prediction } from 'wasmtrain/vision';
import { delay, element, named } from './dom.js';
import { messageOf } from './messages.js';
import { percent } from './wording.js';

/** Predictions take their time from training, so they rest for several times as long as they ran. */
const REST = { least: 100, most: 1000, factor: 3 };

export const SHOWN_LABELS = 5;

export function scoreList(predictions: Prediction[]): HTMLElement {
  const rows = predictions.map(({ label, score }) => {
    const name = String(label);
    const row = element('li', {}, element('span', { title: name }, name), element('span', {}, percent(score)));
    row.style.setProperty('--share', String(score));
    return row;
  });
  return named('Predictions', element('ol', { className: 'scores' }, ...rows));
}

/** Shows a model's answer, and keeps up as the question and the weights change. */
export class LiveAnswer {
  readonly root = element('div', { className: 'answer' });
  #ask?: () => Promise<Node>;
  #isStale = false;
  #isAsking = false;

  constructor() {
    this.clear();
  }

  follow(ask: () => Promise<Node>): void {
    this.#ask = ask;
    this.refresh();
  }

  /** However often this is called, one question is open at a time. */
  refresh(): void {
    this.#isStale = true;
    if (!this.#isAsking) void this.#catchUp();
  }

  clear(): void {
    this.#ask = undefined;
    this.root.replaceChildren(element('p', { className: 'empty hint' }, 'Answers appear here once training starts.'));
  }

  async #catchUp(): Promise<void> {
    this.#isAsking = true;
    while (this.#ask && this.#isStale) {
      this.#isStale = false;
      const ask = this.#ask;
      const startedAt = performance.now();
      const answer = await ask().catch((error: unknown) => element('p', { className: 'notice' }, messageOf(error)));
      if (ask === this.#ask) this.root.replaceChildren(answer);
      await delay(Math.min(REST.most, Math.max(REST.least, REST.factor * (performance.now() - startedAt))));
    }
    this.#isAsking = false;
  }
}
