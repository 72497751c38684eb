import type { ImageClassifier } from 'wasmtrain/vision';
import { counted, download, element, find, percent } from '../shell/dom.js';
import { confusionMatrix } from '../shell/scores.js';
import { thumbnail, type Picture } from './picture.js';

const MOST_MISTAKES = 16;

export function hideResults(root: HTMLElement): void {
  find(root, 'section#results').hidden = true;
}

/** Tests a trained classifier on pictures that it has not seen, and offers it as a file. */
export async function showResults(root: HTMLElement, classifier: ImageClassifier, heldOut: Picture[]): Promise<void> {
  const inputs = heldOut.map((picture) => picture.input);
  const answers = inputs.length > 0 ? await classifier.predict(inputs, { topK: 1 }) : [];
  const outcomes = heldOut.map((picture, index) => ({ ...picture, answer: answers[index][0].label }));
  const mistakes = outcomes.filter(({ label, answer }) => label !== answer);
  const right = outcomes.length - mistakes.length;

  find(root, 'p#summary').textContent =
    outcomes.length > 0
      ? `${percent(right / outcomes.length)} right: ${right} of ${counted(outcomes.length, 'picture')} kept out of training.`
      : 'With five photos of a label or more, some are kept out of training to test the model on.';
  find(root, 'div#details').hidden = outcomes.length === 0;
  find(root, 'div#matrix').replaceChildren(confusionMatrix(classifier.labels, outcomes));
  const items = mistakes.slice(0, MOST_MISTAKES).map((mistake) => {
    const truth = element('span', { className: 'hint' }, `not ${mistake.label}`);
    return element('li', {}, thumbnail(mistake), element('span', {}, mistake.answer), truth);
  });
  find(root, 'ul#mistakes').replaceChildren(...items);
  find(root, 'button#export').onclick = async () => download('photos.safetensors', await classifier.save());
  find(root, 'section#results').hidden = false;
}
