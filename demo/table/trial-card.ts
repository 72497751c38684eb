import type { TableColumn, TableModel } from 'wasmtrain/table';
import { element, find, fromHtml } from '../shell/dom.js';
import { LiveAnswer, scoreList, SHOWN_LABELS } from '../shell/live-answer.js';
import { exampleAt } from '../shell/split.js';
import { rounded } from '../shell/wording.js';
import { inputColumns, type Problem, type Row } from './problem.js';
import view from './trial-card.html?raw';

type Field = HTMLInputElement | HTMLSelectElement;

function fieldFor({ name, type }: TableColumn, rows: Row[]): Field {
  if (type !== 'category') return element('input', type === 'number' ? { type: 'number', step: 'any' } : {});
  const values = [...new Set(rows.map((row) => String(row[name] ?? '')))].sort();
  return element('select', {}, ...values.map((value) => new Option(value, value)));
}

/** Predicts a row as its cells are edited. */
export class TrialCard {
  readonly root = fromHtml(view);
  readonly #answer = new LiveAnswer();
  readonly #cells = find(this.root, 'div.cells');
  readonly #actions = find(this.root, 'fieldset.actions');
  #table?: TableModel;
  #fields = new Map<string, Field>();
  #rows: Row[] = [];
  #turn = 0;

  constructor() {
    this.#actions.before(this.#answer.root);
    this.#cells.addEventListener('input', () => this.#answer.refresh());
    find(this.root, 'button.next').addEventListener('click', () => this.#takeRow());
  }

  /** Call it whenever the model has learnt something. */
  show(table: TableModel, problem: Problem, rows: Row[]): void {
    if (table === this.#table) return this.#answer.refresh();
    this.#table = table;
    this.#rows = rows;
    const used = table.columns.filter(({ type }) => type !== 'ignore');
    const inFileOrder = inputColumns(problem).flatMap((name) => used.filter((column) => column.name === name));
    this.#fields = new Map(inFileOrder.map((column) => [column.name, fieldFor(column, problem.sheet.rows)]));
    this.#cells.replaceChildren(
      ...[...this.#fields].map(([name, field]) =>
        element('label', { className: 'field' }, element('span', { title: name }, name), field),
      ),
    );
    this.#actions.disabled = false;
    this.#takeRow();
    this.#answer.follow(() => this.#predict(table, problem.target));
  }

  clear(): void {
    this.#table = undefined;
    this.#actions.disabled = true;
    this.#cells.replaceChildren();
    this.#answer.clear();
  }

  #takeRow(): void {
    const row = exampleAt(this.#rows, this.#turn++);
    for (const [name, field] of this.#fields) field.value = String(row[name] ?? '');
    this.#answer.refresh();
  }

  async #predict(table: TableModel, target: string): Promise<Node> {
    const row = Object.fromEntries([...this.#fields].map(([name, { value }]) => [name, value]));
    const answer = await table.predict(row, { topK: SHOWN_LABELS });
    if (typeof answer !== 'number') return scoreList(answer);
    const name = element('span', { className: 'hint' }, `Predicted ${target}`);
    return element('p', { className: 'estimate' }, name, element('strong', {}, rounded(answer)));
  }
}
