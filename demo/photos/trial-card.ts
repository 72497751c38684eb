import type { ImageClassifier } from 'wasmtrain/vision';
import { delay, find, messageOf, onPick } from '../shell/dom.js';
import { scoreRows } from '../shell/scores.js';
import { paint, type Picture } from './picture.js';
import type { Webcam } from './webcam.js';

/** Predictions take their time from training, so they rest for several times as long as they ran. */
const REST = { milliseconds: 100, factor: 3 };

/** Live predictions: of the webcam while it is on, or else of one picture. */
export class TrialCard {
  readonly #root: HTMLElement;
  readonly #webcam: Webcam;
  #classifier?: ImageClassifier;
  #pictures: Picture[] = [];
  #place = 0;
  #picked?: Blob;
  #isStale = false;
  #isPredicting = false;

  constructor(root: HTMLElement, webcam: Webcam) {
    this.#root = root;
    this.#webcam = webcam;
    for (const type of ['playing', 'emptied'])
      find(root, 'video#viewfinder').addEventListener(type, () => this.#refresh());
    find(root, 'button#next').addEventListener('click', () => {
      this.#picked = undefined;
      // A stride that is prime reaches every picture, and soon leaves a label's folder.
      this.#place += 7919;
      this.#refresh();
    });
    onPick(find(root, 'button#pick-subject'), find(root, 'input#subject-picker'), ([file]) => {
      this.#picked = file;
      this.#refresh();
    });
  }

  /** Call it whenever the classifier has learnt something. */
  show(classifier: ImageClassifier, pictures: Picture[]): void {
    this.#classifier = classifier;
    this.#pictures = pictures;
    this.#refresh();
  }

  clear(): void {
    this.#classifier = this.#picked = undefined;
    this.#display([], '');
  }

  #refresh(): void {
    this.#isStale = true;
    if (!this.#isPredicting) void this.#catchUp();
  }

  async #catchUp(): Promise<void> {
    this.#isPredicting = true;
    while (this.#classifier && (this.#isStale || this.#webcam.isOn)) {
      this.#isStale = false;
      const startedAt = performance.now();
      await this.#predict(this.#classifier);
      await delay(Math.min(1000, Math.max(REST.milliseconds, REST.factor * (performance.now() - startedAt))));
    }
    this.#isPredicting = false;
  }

  async #predict(classifier: ImageClassifier): Promise<void> {
    try {
      const picture = this.#picked ?? this.#pictures[this.#place % this.#pictures.length].input;
      const subject = this.#webcam.isOn ? this.#webcam.still() : picture;
      const predictions = await classifier.predict(subject, { topK: 5 });
      await paint(find(this.#root, 'canvas#subject'), subject);
      if (classifier === this.#classifier) this.#display(scoreRows(predictions), '');
    } catch (error) {
      if (classifier === this.#classifier) this.#display([], messageOf(error));
    }
  }

  #display(rows: HTMLElement[], problem: string): void {
    find(this.#root, 'ol#scores').replaceChildren(...rows);
    find(this.#root, 'p#trial-notice').textContent = problem;
    find(this.#root, 'canvas#subject').hidden = rows.length === 0;
    find(this.#root, 'span#trial-empty').hidden = this.#classifier !== undefined;
    find(this.#root, 'fieldset#trial-actions').disabled = !this.#classifier || this.#webcam.isOn;
  }
}
