import { readCsv } from 'wasmtrain/table';
import { CsvBox, distinctValues, offerColumns } from '../shell/csv-box.js';
import { find, fromHtml } from '../shell/dom.js';
import type { DataCard } from '../shell/task.js';
import { counted } from '../shell/wording.js';
import view from './problem-card.html?raw';
import { doubtfulColumns, guessProblem, holdsNumbers, rowsWithTarget, type Problem } from './problem.js';

/** A TableModel takes more labels than this if they have two rows each, on average. */
const FEW_LABELS = 100;

/** Where the user brings a CSV file, and picks the column to predict. */
export class ProblemCard implements DataCard<Problem> {
  readonly root = fromHtml(view);
  readonly #box = new CsvBox('Numbers, words and dates, with gaps if need be.', readCsv, (sheet) =>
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
    if (doubtfulColumns(sheet).includes(target)) return { hint: `Choose how to read “${target}”, or another column.` };
    const values = distinctValues(sheet, target);
    if (values < 2) return { hint: `“${target}” has ${counted(values, 'value')}, so there is nothing to predict.` };
    if (kind === 'regression' && !holdsNumbers(sheet, target)) return { hint: `“${target}” does not hold numbers.` };
    const rows = rowsWithTarget(problem).length;
    if (kind === 'classification' && values > Math.max(FEW_LABELS, rows / 2)) {
      return { hint: `Most rows have a value of their own in “${target}”, so it does not hold labels to learn.` };
    }
    const note = rows < sheet.rows.length ? ` Left out: ${counted(sheet.rows.length - rows, 'row')} without it.` : '';
    return { data: problem, hint: `It will learn “${target}” from ${counted(rows, 'row')}.${note}` };
  }

  show(problem: Problem): void {
    const { sheet, target, kind } = (this.#problem = problem);
    this.#box.show(sheet, [target]);
    this.#box.askAboutDoubts(sheet);
    offerColumns(this.#target, sheet.columns, target);
    this.#kind.value = kind;
    find(this.root, 'div.columns').hidden = false;
  }

  drop({ files }: DataTransfer): void {
    this.#box.take(files[0]);
  }
}
