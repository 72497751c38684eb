// One column of the caller's rows, with the text that `readCsv` made its cells of.

import { describe, invalid, type WasmTrainError } from '../../base/errors.js';
import { isPlaceholder, plainNumber } from '../../formats/csv/cells.js';
import { Doubt, readDate, readNumber, type Notation } from '../../formats/csv/notation.js';
import { readAmount } from '../../formats/csv/numbers.js';
import type { FileColumn } from '../../formats/csv/origin.js';
import { readPeriod, readSpan } from './spans.js';

/** Undefined where it is missing. */
export type Cell = number | string | undefined;
export type Quantity = 'number' | 'date';

/** How the rows of the first `fit` wrote a column. Later rows are read so, unless their own file shows otherwise. */
export interface LearnedNotation extends Notation {
  /** They gave it as text, so even "1.234" is read by this notation. */
  isText?: boolean;
}

export interface QuantityColumn {
  type: Quantity;
  /** Absent in a model that 0.1.0 began. */
  notation?: LearnedNotation;
}

const ISO_DATE = /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(?<zone>Z|[-+]\d\d:\d\d)?)?$/;
export const DAY_MILLISECONDS = 86_400_000;
const VERSION_1_LAST_YEAR = 2068;

/** Days since 1970. A time without a zone counts as UTC, so that every machine agrees. */
function daysOf(text: string): number | undefined {
  const parts = ISO_DATE.exec(text);
  const time = parts ? Date.parse(text.replace(' ', 'T') + (parts[1] && !parts.groups?.zone ? 'Z' : '')) : NaN;
  return Number.isNaN(time) ? undefined : time / DAY_MILLISECONDS;
}

/** Undefined unless the cell is a plain number, or a date in ISO 8601. */
export function quantityOf(cell: number | string, type: Quantity): number | undefined {
  if (type === 'date') return daysOf(String(cell));
  const value = typeof cell === 'number' ? cell : plainNumber(cell);
  return value !== undefined && Number.isFinite(Math.fround(value)) ? value : undefined;
}

export function lacksQuantity(cell: Cell): boolean {
  return cell === undefined || (typeof cell === 'string' && isPlaceholder(cell));
}

export class Column {
  readonly name: string;
  readonly cells: Cell[];
  /** The columns of files that its cells came from. */
  readonly files = new Set<FileColumn>();
  readonly #title: string;
  readonly #texts: string[] = [];
  readonly #fileOf: (FileColumn | undefined)[] = [];

  /** `title` is what errors call the rows. */
  constructor(name: string, count: number, title: string) {
    this.name = name;
    this.cells = new Array<Cell>(count);
    this.#title = title;
  }

  setOrigin(row: number, text: string, file: FileColumn): void {
    this.#texts[row] = text;
    this.#fileOf[row] = file;
    this.files.add(file);
  }

  /** Undefined unless the cell came from a file. */
  textOf(row: number): string | undefined {
    return this.#texts[row];
  }

  /** An error about a cell. `reason` goes on from its place. */
  fault(row: number, reason: string): WasmTrainError {
    const cell = describe(this.#texts[row] ?? this.cells[row]);
    return invalid(`${this.#title}[${row}] has ${cell} in the column ${describe(this.name)}, ${reason}`);
  }

  doubtOf(row: number, { reason }: Doubt): WasmTrainError {
    return this.fault(row, `${reason} That is an option of readCsv.`);
  }

  /** The cell as a plain number or an ISO date, or as text if it is neither. */
  respell(row: number, { type, notation: learned }: QuantityColumn): Cell | Doubt {
    const cell = this.cells[row];
    const file = this.#fileOf[row];
    if (cell === undefined || lacksQuantity(cell)) return undefined;
    if (!file && (typeof cell === 'number' || (!learned?.isText && quantityOf(cell, type) !== undefined))) return cell;

    const text = this.#texts[row] ?? (cell as string);
    const own = file?.notation;
    if (type === 'date') {
      const dateOrder = own?.dateOrder ?? learned?.dateOrder;
      const date =
        readDate(text, { dateOrder, lastYear: learned ? learned.lastYear : VERSION_1_LAST_YEAR }) ?? readPeriod(text);
      return typeof date === 'string' && date.length === 'YYYY-MM'.length ? `${date}-01` : (date ?? text);
    }
    // To 0.1.0, a file's "12V" was a 12.
    const takesCodes = learned ? learned.unit !== undefined : file !== undefined;
    if (typeof cell === 'string' && !takesCodes && readAmount(cell)?.mayBeCode) return text;
    const decimal = own?.decimal ?? learned?.decimal ?? (file?.doubt || text.includes(',') ? undefined : '.');
    const unit = learned?.unit ?? own?.unit;
    return readNumber(text, { decimal, unit }, own?.unit) ?? readSpan(text, unit) ?? text;
  }

  /** Undefined for a missing cell. Text that is no quantity is refused, unless the column `takesText`. */
  quantity(row: number, column: QuantityColumn, takesText = false): number | string | undefined {
    const cell = this.respell(row, column);
    if (cell instanceof Doubt) throw this.doubtOf(row, cell);
    if (cell === undefined) return undefined;
    const value = quantityOf(cell, column.type);
    if (value !== undefined) return value;
    if (takesText && typeof this.cells[row] === 'string') return cell;
    const unit = column.notation?.unit;
    const numbers = unit ? `numbers in ${unit}` : 'numbers within ±3e38';
    const expected = column.type === 'date' ? 'dates such as "2024-01-31"' : numbers;
    throw this.fault(row, `which holds ${expected}. Correct it, or make it null.`);
  }
}
