// How a classifier's answers look, whatever it classifies.

import type { Prediction } from 'wasmtrain/vision';
import { element, percent } from './dom.js';

export function scoreRows(predictions: Prediction[]): HTMLElement[] {
  return predictions.map(({ label, score }) => {
    const row = element('li', {}, element('span', { title: label }, label), element('span', {}, percent(score)));
    row.style.setProperty('--share', String(score));
    return row;
  });
}

/** A row for each true label, and a column for each answer. */
export function confusionMatrix(labels: string[], outcomes: { label: string; answer: string }[]): HTMLTableElement {
  const heading = (scope: string, label: string) => element('th', { scope, title: label }, label);
  const rows = labels.map((label) => {
    const answers = outcomes.filter((outcome) => outcome.label === label).map((outcome) => outcome.answer);
    const cells = labels.map((column) => {
      const count = answers.filter((answer) => answer === column).length;
      const cell = element('td', { className: column === label ? 'right' : 'wrong' }, String(count));
      cell.style.setProperty('--share', String(count && Math.max(0.25, count / answers.length)));
      return cell;
    });
    return element('tr', {}, heading('row', label), ...cells);
  });
  return element(
    'table',
    { className: 'matrix' },
    element('caption', { className: 'hint' }, 'Rows are true labels, and columns answers.'),
    element('thead', {}, element('tr', {}, element('td'), ...labels.map((label) => heading('col', label)))),
    element('tbody', {}, ...rows),
  );
}
