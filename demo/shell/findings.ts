// How a classifier's results look, whatever it classifies.

import type { Prediction } from 'wasmtrain/vision';
import { element, scrolling } from './dom.js';
import { grid } from './grid.js';
import { byLabel } from './split.js';
import type { Findings } from './task.js';
import { counted, percent } from './wording.js';

export interface Outcome {
  label: string;
  answer: string;
}

/** A matrix of more labels than this could not be read. */
const MOST_IN_MATRIX = 30;

export const MOST_MISTAKES = 24;

interface Classifier<Input> {
  predict(inputs: Input[], options: { topK: number; signal: AbortSignal }): Promise<Prediction[][]>;
}

export async function outcomesOf<T extends { input: unknown; label: string }>(
  classifier: Classifier<NoInfer<T>['input']>,
  examples: T[],
  signal: AbortSignal,
): Promise<(T & Outcome)[]> {
  const inputs = examples.map(({ input }) => input);
  const answers = inputs.length > 0 ? await classifier.predict(inputs, { topK: 1, signal }) : [];
  return examples.map((example, index) => ({ ...example, answer: answers[index][0].label }));
}

export function part(title: string, content: Node): HTMLElement {
  return element('div', { className: 'part' }, element('h3', {}, title), content);
}

/** A row for each true label, and a column for each answer. */
function confusionMatrix(labels: string[], outcomes: Outcome[]): HTMLElement {
  const heading = (scope: string, label: string) => element('th', { scope, title: label }, label);
  const groups = byLabel(outcomes);
  const rows = labels.map((label) => {
    const group = groups.get(label) ?? [];
    const cells = labels.map((column) => {
      const count = group.filter(({ answer }) => answer === column).length;
      const cell = element('td', { className: column === label ? 'right' : 'wrong' }, String(count));
      cell.style.setProperty('--share', String(count && Math.max(0.25, count / group.length)));
      return cell;
    });
    return element('tr', {}, heading('row', label), ...cells);
  });
  const table = element(
    'table',
    { className: 'matrix' },
    element('caption', { className: 'hint' }, 'Rows are true labels, and columns answers.'),
    element('thead', {}, element('tr', {}, element('td'), ...labels.map((label) => heading('col', label)))),
    element('tbody', {}, ...rows),
  );
  return scrolling('Confusion matrix', table);
}

function weakestLabels(outcomes: Outcome[]): HTMLElement {
  const rows = [...byLabel(outcomes)]
    .map(([label, group]) => ({
      label,
      right: group.filter(({ answer }) => answer === label).length,
      all: group.length,
    }))
    .sort((a, b) => a.right / a.all - b.right / b.all)
    .slice(0, MOST_MISTAKES)
    .map(({ label, right, all }) => [label, `${right} of ${all}`]);
  return grid('Its weakest labels', ['Label', 'Right'], rows);
}

export function nothingHeldOut(noun: string): Findings {
  return { summary: `There were too few different ${noun}s to keep some out of training and test the model on.` };
}

/** `noun` is what an example is called. */
export function classifierFindings<T extends Outcome>(
  noun: string,
  labels: string[],
  outcomes: T[],
  showMistakes: (mistakes: T[]) => HTMLElement,
): Findings {
  if (outcomes.length === 0) return nothingHeldOut(noun);
  const mistakes = outcomes.filter(({ label, answer }) => label !== answer);
  const right = outcomes.length - mistakes.length;
  const shown = mistakes.slice(0, MOST_MISTAKES);
  const extent = shown.length < mistakes.length ? `: ${shown.length} of ${mistakes.length}` : '';
  return {
    figure: percent(right / outcomes.length),
    summary: `right: ${right} of ${counted(outcomes.length, noun)} kept out of training.`,
    details: [
      labels.length > MOST_IN_MATRIX
        ? part('Its weakest labels', weakestLabels(outcomes))
        : part('Confusion matrix', confusionMatrix(labels, outcomes)),
      part(
        `What it got wrong${extent}`,
        shown.length > 0 ? showMistakes(shown) : element('p', { className: 'empty hint' }, 'Nothing.'),
      ),
    ],
  };
}
