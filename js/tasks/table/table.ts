// The caller's rows, copied into columns.

import { classOf } from '../../base/bytes.js';
import { describe, invalid } from '../../base/errors.js';
import { record } from '../../base/options.js';
import { findName, isMissing, nameKey } from '../../formats/csv/cells.js';
import { originOf } from '../../formats/csv/origin.js';
import type { Slices } from '../../formats/csv/slices.js';
import { Column, type Cell } from './column.js';

/** `null`, `undefined`, `NaN`, and text such as `''` or `'NA'` are missing. */
export type TableRow = Readonly<Record<string, number | string | boolean | Date | null | undefined>>;

export class Table {
  readonly count: number;
  readonly #title: string;
  readonly #columns = new Map<string, Column>();
  readonly #spellings = new Map<string, string>();

  private constructor(count: number, title: string) {
    this.count = count;
    this.#title = title;
  }

  /** `title` is what errors call the array. */
  static async from(rows: readonly unknown[], title: string, slices: Slices): Promise<Table> {
    const table = new Table(rows.length, title);
    const byKey = new Map<string, Column>();
    await slices.each(rows, Object.keys(Object(rows[0]) as object).length + 1, (given, index) => {
      const row = record(given, `${title}[${index}]`);
      for (const [key, value] of Object.entries(row)) {
        if (!byKey.has(key)) byKey.set(key, table.#columnFor(key, row));
        const column = byKey.get(key) as Column;
        column.cells[index] = table.#cellOf(value, index, key);
        const origin = originOf(row, key, value);
        if (origin) column.setOrigin(index, origin.text, origin.column);
      }
    });
    return table;
  }

  get names(): string[] {
    return [...this.#columns.keys()];
  }

  /** Undefined if no row has that column, in any spelling. */
  column(wanted: string): Column | undefined {
    return this.#columns.get(wanted) ?? this.#columns.get(findName(this.names, wanted) ?? wanted);
  }

  /** Rows from two files may spell one column's name in two ways. Two names in one row are two columns. */
  #columnFor(key: string, row: object): Column {
    const twin = this.#spellings.get(nameKey(key));
    if (twin !== undefined && !Object.keys(row).includes(twin)) return this.#columns.get(twin) as Column;
    const column = new Column(key, this.count, this.#title);
    this.#columns.set(key, column);
    this.#spellings.set(nameKey(key), key);
    return column;
  }

  #cellOf(value: unknown, index: number, name: string): Cell {
    if (value == null || Number.isNaN(value)) return undefined;
    if (typeof value === 'number') return value;
    if (typeof value === 'string') return isMissing(value.trim()) ? undefined : value.trim();
    if (typeof value === 'boolean' || typeof value === 'bigint') return String(value);
    if (classOf(value) === 'Date') return (value as Date).toJSON() ?? undefined;
    throw invalid(
      `${this.#title}[${index}] has ${describe(value)} in the column ${describe(name)}, ` +
        `but a cell is a number, a string, a boolean, a Date or null.`,
    );
  }
}
