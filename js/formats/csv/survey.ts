// Looks at all the cells of a column, and then says how to read them.

import { describe } from '../../base/errors.js';
import { areStrays, FEW_VALUES, isCode, isPlaceholder, Numbering, type DecimalMark } from './cells.js';
import { homeMark, isCurrency } from './currencies.js';
import { lastYearFor, readDay, shortYear, type DateOrder } from './dates.js';
import { Evidence } from './evidence.js';
import { Doubt, readDate, readNumber, type Notation } from './notation.js';
import { readAmount, type Amount } from './numbers.js';
import type { FileColumn } from './origin.js';
import { convertUnit, splitMultiple } from './units.js';

export type Conventions = Pick<Notation, 'decimal' | 'dateOrder'>;

/** What the rest of a file shows. */
interface Context extends Conventions {
  delimiter?: string;
  /** Between commas 1.234 is a fraction, unless some number has a comma in it. It is a habit, and not a proof. */
  likelyMark?: DecimalMark;
}

/** Enough to tell few from many, in bounded memory. */
const MOST_TRACKED = 64;

export class Survey {
  readonly #marks = new Evidence<DecimalMark>('decimal', '.', ',');
  readonly #orders = new Evidence<DateOrder>('dateOrder', 'dmy', 'mdy');
  readonly #numbering = new Numbering();
  readonly #name: string;
  readonly #distinct = new Set<string>();
  readonly #shortYears = new Set<number>();
  /** How many numbers are in each unit, and how many of those may be codes. */
  readonly #units = new Map<string, { count: number; codes: number }>();
  #dates = 0;
  #cells = 0;
  #isText: boolean;

  constructor(name: string, isText = false) {
    this.#name = name;
    this.#isText = isText;
  }

  /** The conventions that a file's columns agree on. */
  static contextOf(surveys: Survey[], delimiter: string): Context {
    const numbers = surveys.filter((survey) => survey.#type === 'number');
    const dates = surveys.filter((survey) => survey.#type === 'date');
    const marks = new Set(numbers.flatMap((survey) => survey.#marks.proven));
    const orders = new Set(dates.flatMap((survey) => survey.#orders.proven));
    const hasCommas = numbers.some((survey) => survey.#marks.doubtful?.includes(','));
    return {
      delimiter,
      decimal: marks.size === 1 ? [...marks][0] : undefined,
      dateOrder: orders.size === 1 ? [...orders][0] : undefined,
      likelyMark: marks.size === 0 && delimiter === ',' && !hasCommas ? '.' : undefined,
    };
  }

  /** Takes a cell that is not missing. */
  add(cell: string, row: number): void {
    this.#isText ||= isCode(cell);
    if (this.#isText || isPlaceholder(cell)) return;
    const day = readDay(cell);
    const amount = day ? undefined : readAmount(cell);
    if (amount) this.#addAmount(amount, cell, row);
    if (day) {
      const year = shortYear((day.dmy ?? day.mdy) as string);
      if (year !== undefined) this.#shortYears.add(year);
      this.#orders.add(cell, row, day);
      this.#dates++;
    }
    if (this.#distinct.size < MOST_TRACKED) this.#distinct.add(cell);
    this.#cells++;
  }

  /** What the column shows of its notation, even if it has too many words to be read by it. */
  notation(chosen: Conventions = {}, context: Context = {}): Notation {
    if (this.#dates > this.#numbers.count) {
      const dateOrder = chosen.dateOrder ?? this.#orders.settle(context.dateOrder);
      return { dateOrder, lastYear: lastYearFor(this.#name, [...this.#shortYears]) };
    }
    const { unit } = this.#numbers;
    return { decimal: chosen.decimal ?? this.#marks.settle(context.decimal ?? this.#markOfMoney(unit, context)), unit };
  }

  /** A few cells that are out of line stay text, and so does a whole column that can be read in two ways. */
  reading(chosen: Conventions, context: Context): Omit<FileColumn, 'place'> {
    const type = this.#type;
    if (type === 'text') return { notation: this.#isText ? {} : this.notation(chosen, context), read: (cell) => cell };
    const notation = this.notation(chosen, context);
    const assumed = { ...notation, decimal: notation.decimal ?? context.likelyMark };
    const fault = type === 'date' ? this.#orders.fault(assumed.dateOrder) : this.#marks.fault(assumed.decimal);
    if (fault) {
      const doubt = `Row ${fault.row}, column ${describe(this.#name)} has ${describe(fault.cell)}, ${fault.reason}`;
      return { notation, doubt, read: (cell) => cell };
    }

    const readCell = type === 'date' ? readDate : readNumber;
    const codes = this.#numbers.codes && this.#units.size > 1;
    function read(cell: string): number | string | null {
      const value = codes && readAmount(cell)?.mayBeCode ? undefined : readCell(cell, assumed);
      if (value !== undefined && !(value instanceof Doubt)) return value;
      return isPlaceholder(cell) ? null : cell;
    }
    return { notation, read };
  }

  #addAmount(amount: Amount, cell: string, row: number): void {
    const tally = this.#units.get(amount.unit) ?? { count: 0, codes: 0 };
    tally.count++;
    tally.codes += Number(amount.mayBeCode === true);
    if (this.#units.size < MOST_TRACKED) this.#units.set(amount.unit, tally);
    this.#marks.add(cell, row, amount);
    this.#numbering.add(cell);
  }

  /** The column's unit, how many cells can be given in it, and whether those that may be codes are codes. */
  get #numbers(): { unit?: string; count: number; codes: boolean; isMixed: boolean } {
    const all = [...this.#units].sort((a, b) => b[1].count - a[1].count);
    // "3M" is a number beside "1.2M", and so is "12V" among many other volts.
    const isVouchedFor = all.some(([unit, { count, codes }]) => unit !== '' && codes < count);
    const codes = !isVouchedFor && !(all.length === 1 && this.#distinct.size > FEW_VALUES);
    const main = all.find(([each, tally]) => each !== '' && (!codes || tally.codes === 0))?.[0] ?? '';
    const alike = all.filter(([each]) => each === '' || (main && convertUnit(1, each, main) !== undefined));
    // Thousands beside millions or beside bare numbers are multiplied out.
    const unit = alike.length > 1 ? splitMultiple(main).base : main || undefined;
    return { unit, codes, count: alike.reduce((sum, [, { count }]) => sum + count, 0), isMixed: alike.length > 1 };
  }

  get #type(): 'number' | 'date' | 'text' {
    const numbers = this.#numbers;
    const count = Math.max(numbers.count, this.#dates);
    const distinct = this.#distinct.size;
    if (this.#isText || count === 0 || this.#numbering.isShown) return 'text';
    if (count < this.#cells && !areStrays(this.#cells - count, this.#cells, distinct)) return 'text';
    if (this.#dates > numbers.count) return 'date';
    // Such as "1 day", "1 week" and "1 month", over and over.
    const areChoices = numbers.isMixed && distinct <= Math.min(FEW_VALUES, this.#cells / 3);
    return areChoices ? 'text' : 'number';
  }

  /** Money seldom has three decimals, so "$10,100" is thousands where its country writes thousands so. */
  #markOfMoney(unit: string | undefined, { delimiter }: Context): DecimalMark | undefined {
    const cell = this.#marks.doubtful;
    if (!cell || !unit || !isCurrency(unit)) return undefined;
    const grouping = cell.includes(',') ? '.' : ',';
    return (homeMark(unit) ?? (delimiter === ',' && '.')) === grouping ? grouping : undefined;
  }
}
