import type { TextClassifier } from 'wasmtrain/text';
import { element, find, fromHtml } from '../shell/dom.js';
import { LiveAnswer, scoreList, SHOWN_LABELS } from '../shell/live-answer.js';
import { exampleAt } from '../shell/split.js';
import type { Sentence } from './sentences.js';
import view from './trial-card.html?raw';

/** Classifies a sentence as it is typed. */
export class TrialCard {
  readonly root = fromHtml(view);
  readonly #answer = new LiveAnswer();
  readonly #box = find(this.root, 'textarea.sentence');
  readonly #actions = find(this.root, 'fieldset.actions');
  #classifier?: TextClassifier;
  #examples: Sentence[] = [];
  #turn = 0;
  #isTyped = false;

  constructor() {
    this.#actions.before(this.#answer.root);
    this.#box.addEventListener('input', () => {
      this.#isTyped = this.#box.value !== '';
      this.#answer.refresh();
    });
    find(this.root, 'button.next').addEventListener('click', () => this.#takeExample());
  }

  /** Call it whenever the classifier has learnt something. */
  show(classifier: TextClassifier, examples: Sentence[]): void {
    if (classifier === this.#classifier) return this.#answer.refresh();
    this.#classifier = classifier;
    this.#examples = examples;
    this.#actions.disabled = false;
    if (!this.#isTyped) this.#takeExample();
    this.#answer.follow(async () => {
      const text = this.#box.value.trim();
      if (!text) return element('p', { className: 'empty hint' }, 'Type a sentence.');
      return scoreList(await classifier.predict(text, { topK: SHOWN_LABELS }));
    });
  }

  clear(): void {
    this.#classifier = undefined;
    this.#actions.disabled = true;
    if (!this.#isTyped) this.#box.value = '';
    this.#answer.clear();
  }

  #takeExample(): void {
    this.#box.value = exampleAt(this.#examples, this.#turn++).input;
    this.#isTyped = false;
    this.#answer.refresh();
  }
}
