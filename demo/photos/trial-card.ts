import type { ImageClassifier } from 'wasmtrain/vision';
import { find, fromHtml, onPick } from '../shell/dom.js';
import { LiveAnswer, scoreList, SHOWN_LABELS } from '../shell/live-answer.js';
import { exampleAt } from '../shell/split.js';
import { paint, type Picture } from './picture.js';
import view from './trial-card.html?raw';
import type { Webcam } from './webcam.js';

/** Live predictions: of the webcam while it is on, or else of one picture. */
export class TrialCard {
  readonly root = fromHtml(view);
  readonly #answer = new LiveAnswer();
  readonly #canvas = find(this.root, 'canvas.subject');
  readonly #actions = find(this.root, 'fieldset.actions');
  readonly #webcam: Webcam;
  #classifier?: ImageClassifier;
  #turn = 0;
  #picked?: Blob;

  constructor(webcam: Webcam) {
    this.#webcam = webcam;
    this.#canvas.after(this.#answer.root);
    webcam.onSwitch(() => this.#answer.refresh());
    find(this.root, 'button.next').addEventListener('click', () => {
      this.#picked = undefined;
      this.#turn++;
      this.#answer.refresh();
    });
    onPick(find(this.root, 'button.pick'), find(this.root, 'input.picker'), ([file]) => {
      this.#picked = file;
      this.#answer.refresh();
    });
  }

  /** Call it whenever the classifier has learnt something. */
  show(classifier: ImageClassifier, pictures: Picture[]): void {
    if (classifier === this.#classifier) return this.#answer.refresh();
    this.#classifier = classifier;
    this.#answer.follow(() => this.#predict(classifier, pictures));
  }

  clear(): void {
    this.#classifier = this.#picked = undefined;
    this.#canvas.hidden = this.#actions.disabled = true;
    this.#answer.clear();
  }

  async #predict(classifier: ImageClassifier, pictures: Picture[]): Promise<Node> {
    const { isOn } = this.#webcam;
    this.#actions.disabled = isOn;
    if (isOn) this.#answer.refresh();
    const subject = isOn ? this.#webcam.still() : (this.#picked ?? exampleAt(pictures, this.#turn).input);
    const predictions = await classifier.predict(subject, { topK: SHOWN_LABELS });
    await paint(this.#canvas, subject);
    if (classifier === this.#classifier) this.#canvas.hidden = false;
    return scoreList(predictions);
  }
}
