// The caller's rows, copied into columns.

import { classOf } from '../../base/bytes.js';
import { describe, invalid } from '../../base/errors.js';
import { record } from '../../base/options.js';
import { findName, isMissing, isPlaceholder, nameKey, plainNumber } from '../../formats/csv/cells.js';
import type { Slices } from '../../formats/csv/slices.js';

/** `null`, `undefined`, `NaN`, and text such as `''` or `'NA'` are missing. */
export type TableRow = Readonly<Record<string, number | string | boolean | Date | null | undefined>>;

/** Undefined where it is missing. */
export type Cell = number | string | undefined;

const ISO_DATE = /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(?<zone>Z|[-+]\d\d:\d\d)?)?$/;
const DAY_MILLISECONDS = 86_400_000;

/** Days since 1970. A time without a zone counts as UTC, so that every machine agrees. */
function daysOf(text: string): number | undefined {
  const parts = ISO_DATE.exec(text);
  const time = parts ? Date.parse(text.replace(' ', 'T') + (parts[1] && !parts.groups?.zone ? 'Z' : '')) : NaN;
  return Number.isNaN(time) ? undefined : time / DAY_MILLISECONDS;
}

/** Undefined if the cell is not of that type. */
export function quantityOf(cell: number | string, type: 'number' | 'date'): number | undefined {
  if (type === 'date') return daysOf(String(cell));
  const value = typeof cell === 'number' ? cell : plainNumber(cell);
  return value !== undefined && Number.isFinite(Math.fround(value)) ? value : undefined;
}

export function lacksQuantity(cell: Cell): boolean {
  return cell === undefined || (typeof cell === 'string' && isPlaceholder(cell));
}

export class Table {
  readonly count: number;
  readonly #title: string;
  readonly #columns = new Map<string, Cell[]>();
  readonly #spellings = new Map<string, string>();

  private constructor(count: number, title: string) {
    this.count = count;
    this.#title = title;
  }

  /** `title` is what errors call the array. */
  static async from(rows: readonly unknown[], title: string, slices: Slices): Promise<Table> {
    const table = new Table(rows.length, title);
    const byKey = new Map<string, Cell[]>();
    await slices.each(rows, Object.keys(Object(rows[0]) as object).length + 1, (given, index) => {
      const row = record(given, `${title}[${index}]`);
      for (const [key, value] of Object.entries(row)) {
        if (!byKey.has(key)) byKey.set(key, table.#columnFor(key, row));
        (byKey.get(key) as Cell[])[index] = table.#cellOf(value, index, key);
      }
    });
    return table;
  }

  get names(): string[] {
    return [...this.#columns.keys()];
  }

  /** Undefined if no row has that column, in any spelling. */
  column(wanted: string): Cell[] | undefined {
    return this.#columns.get(wanted) ?? this.#columns.get(findName(this.names, wanted) ?? wanted);
  }

  /** The start of an error message about a cell. */
  blame(index: number, name: string, value: unknown): string {
    return `${this.#title}[${index}] has ${describe(value)} in the column ${describe(name)}`;
  }

  /** Undefined for a missing cell. */
  quantity(cell: Cell, index: number, { name, type }: { name: string; type: 'number' | 'date' }): number | undefined {
    if (lacksQuantity(cell)) return undefined;
    const value = quantityOf(cell as number | string, type);
    if (value !== undefined) return value;
    const expected = type === 'date' ? 'dates such as "2024-01-31"' : 'numbers within ±3e38';
    throw invalid(`${this.blame(index, name, cell)}, which holds ${expected}. Correct it, or make it null.`);
  }

  /** Rows from two files may spell one column's name in two ways. Two names in one row are two columns. */
  #columnFor(key: string, row: object): Cell[] {
    const twin = this.#spellings.get(nameKey(key));
    if (twin !== undefined && !Object.keys(row).includes(twin)) return this.#columns.get(twin) as Cell[];
    const cells = new Array<Cell>(this.count);
    this.#columns.set(key, cells);
    this.#spellings.set(nameKey(key), key);
    return cells;
  }

  #cellOf(value: unknown, index: number, name: string): Cell {
    if (value == null || Number.isNaN(value)) return undefined;
    if (typeof value === 'number') return value;
    if (typeof value === 'string') return isMissing(value.trim()) ? undefined : value.trim();
    if (typeof value === 'boolean' || typeof value === 'bigint') return String(value);
    if (classOf(value) === 'Date') return (value as Date).toJSON() ?? undefined;
    throw invalid(`${this.blame(index, name, value)}, but a cell is a number, a string, a boolean, a Date or null.`);
  }
}
