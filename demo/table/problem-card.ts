import { CsvBox, distinctValues, offerColumns } from '../shell/csv-box.js';
import { find, fromHtml } from '../shell/dom.js';
import { MOST_LABELS } from '../shell/findings.js';
import type { DataCard } from '../shell/task.js';
import { counted } from '../shell/wording.js';
import { readWhole } from './read-whole.js';
import view from './problem-card.html?raw';
import { guessProblem, holdsNumbers, rowsWithTarget, type Problem } from './problem.js';

/** Where the user brings a CSV file, and picks the column to predict. */
export class ProblemCard implements DataCard<Problem> {
  readonly root = fromHtml(view);
  readonly #box = new CsvBox('Numbers, words and dates, with gaps if need be.', readWhole, (sheet) =>
    this.show(guessProblem(sheet)),
  );
  readonly #target = find(this.root, 'select.target');
  readonly #kind = find(this.root, 'select.kind');
  #problem?: Problem;

  constructor() {
    this.root.prepend(this.#box.root);
    this.#target.addEventListener('change', () => {
      if (this.#problem) this.show(guessProblem(this.#problem.sheet, this.#target.value));
    });
    this.#kind.addEventListener('change', () => {
      if (this.#problem) this.show({ ...this.#problem, kind: this.#kind.value as Problem['kind'] });
    });
  }

  draft(): { data?: Problem; hint: string } {
    const problem = this.#problem;
    if (!problem) return { hint: 'Add a CSV file, or start with the sample.' };
    const { sheet, target, kind } = problem;
    const values = distinctValues(sheet, target);
    if (values < 2) return { hint: `“${target}” has ${counted(values, 'value')}, so there is nothing to predict.` };
    if (kind === 'regression' && !holdsNumbers(sheet, target)) return { hint: `“${target}” does not hold numbers.` };
    if (kind === 'classification' && values > MOST_LABELS) {
      return { hint: `“${target}” has ${counted(values, 'value')}, and labels can have ${MOST_LABELS}.` };
    }
    const rows = rowsWithTarget(problem).length;
    const note = rows < sheet.rows.length ? ` Left out: ${counted(sheet.rows.length - rows, 'row')} without it.` : '';
    return { data: problem, hint: `It will learn “${target}” from ${counted(rows, 'row')}.${note}` };
  }

  show(problem: Problem): void {
    const { sheet, target, kind } = (this.#problem = problem);
    this.#box.show(sheet, [target]);
    offerColumns(this.#target, sheet.columns, target);
    this.#kind.value = kind;
    find(this.root, 'div.columns').hidden = false;
  }

  drop({ files }: DataTransfer): void {
    this.#box.take(files[0]);
  }
}
