// Looks at all the cells of a column, and then says how to read them.

import { describe } from '../../base/errors.js';
import { areStrays, isCode, isPlaceholder } from './cells.js';
import { readDay, type DateOrder } from './dates.js';
import { badFile } from './decode.js';
import { readAmount, type DecimalMark } from './numbers.js';

export type CsvValue = number | string | null;

export interface Conventions {
  decimal?: DecimalMark;
  dateOrder?: DateOrder;
}

interface Sighting {
  row: number;
  cell: string;
}

/** What cells show of two rival conventions, such as the decimal point and the decimal comma. */
class Evidence<Way extends string> {
  readonly #ways: [Way, Way];
  /** For each way, the first cell that only it can read. */
  readonly proofs = new Map<Way, Sighting>();
  /** The first cell that they read differently. */
  doubt?: Sighting & { readings: unknown[] };

  constructor(...ways: [Way, Way]) {
    this.#ways = ways;
  }

  add(sighting: Sighting, values: Partial<Record<Way, unknown>>): void {
    const readings = this.#ways.map((way) => values[way]);
    if (readings[0] === readings[1]) return;
    const only = readings.includes(undefined) && this.#ways[1 - readings.indexOf(undefined)];
    if (!only) this.doubt ??= { ...sighting, readings };
    else if (!this.proofs.has(only)) this.proofs.set(only, sighting);
  }

  /** The caller's choice goes before the column's own proof, and that before what the rest of the file shows. */
  settle(column: string, option: string, chosen: Way | undefined, usual: Way | undefined): Way {
    const [proven] = this.proofs;
    const way = chosen ?? proven?.[0] ?? usual;
    const against = [...this.proofs].find(([other]) => other !== way)?.[1];
    if (against) {
      const reason = chosen ? `${option}: ${describe(chosen)}` : `${describe(proven[1].cell)} in row ${proven[1].row}`;
      throw badFile(`${place(against, column)}, which does not go with ${reason}. Write the whole column in one way.`);
    }
    if (this.doubt && !way) {
      const [readings, ways] = [this.doubt.readings, this.#ways].map((pair) => pair.map(describe).join(' or '));
      throw badFile(`${place(this.doubt, column)}, which may be ${readings}. Pass ${option}: ${ways}.`);
    }
    return way ?? this.#ways[0];
  }
}

function place({ row, cell }: Sighting, column: string): string {
  return `Row ${row}, column ${describe(column)} has ${describe(cell)}`;
}

/** Enough to tell few from many, in bounded memory. */
const MOST_TRACKED = 64;

const DATES = 'dates';
const WORDS = 'words';

export class Survey {
  readonly marks = new Evidence<DecimalMark>('.', ',');
  readonly orders = new Evidence<DateOrder>('dmy', 'mdy');
  readonly #name: string;
  readonly #distinct = new Set<string>();
  /** Dates, words, and numbers in each unit. */
  readonly #kinds = new Map<string, { first: Sighting; count: number }>();
  #cells = 0;
  #isText: boolean;

  constructor(name: string, isText: boolean) {
    this.#name = name;
    this.#isText = isText;
  }

  /** Takes a cell that is not missing. */
  add(cell: string, row: number): void {
    this.#isText ||= isCode(cell);
    if (this.#isText || isPlaceholder(cell)) return;
    const sighting = { row, cell };
    const day = readDay(cell);
    const amount = day ? undefined : readAmount(cell);
    if (day) this.orders.add(sighting, day);
    if (amount) this.marks.add(sighting, amount);

    const kind = amount ? `numbers${amount.unit && ` in ${amount.unit}`}` : day ? DATES : WORDS;
    const tally = this.#kinds.get(kind) ?? { first: sighting, count: 0 };
    tally.count++;
    if (this.#kinds.size < MOST_TRACKED) this.#kinds.set(kind, tally);
    if (this.#distinct.size < MOST_TRACKED) this.#distinct.add(cell);
    this.#cells++;
  }

  /** What the column holds. It throws if a few cells are out of line. */
  type(): 'numbers' | 'dates' | 'text' {
    const [main, ...others] = [...this.#kinds].sort((a, b) => b[1].count - a[1].count);
    if (this.#isText || !main || main[0] === WORDS) return 'text';
    const [kind, { count }] = main;
    if (areStrays(this.#cells - count, this.#cells, this.#distinct.size)) {
      const [stray] = others.map(([, { first }]) => first).sort((a, b) => a.row - b.row);
      throw badFile(
        `${place(stray, this.#name)} among ${kind}. Correct the cell, list it in "missing", or list the column in "text".`,
      );
    }
    return others.length > 0 ? 'text' : kind === DATES ? 'dates' : 'numbers';
  }

  reader(chosen: Conventions, usual: Conventions): (cell: string) => CsvValue {
    const type = this.type();
    if (type === 'text') return (cell) => cell;
    if (type === 'dates') {
      const order = this.orders.settle(this.#name, 'dateOrder', chosen.dateOrder, usual.dateOrder);
      return (cell) => readDay(cell)?.[order] ?? null;
    }
    const mark = this.marks.settle(this.#name, 'decimal', chosen.decimal, usual.decimal);
    return (cell) => readAmount(cell)?.[mark] ?? null;
  }

  /** The conventions that a file's columns agree on. */
  static agreed(surveys: Survey[], delimiter: string): Conventions {
    const proven = <Way extends string>(type: string, evidenceOf: (survey: Survey) => Evidence<Way>): Way[] => [
      ...new Set(surveys.flatMap((survey) => (survey.type() === type ? [...evidenceOf(survey).proofs.keys()] : []))),
    ];
    const marks = proven('numbers', (survey) => survey.marks);
    const orders = proven('dates', (survey) => survey.orders);
    // Between commas 1.234 is a fraction, unless some number has a comma in it.
    const hasCommas = surveys.some((survey) => survey.marks.doubt?.cell.includes(','));
    if (marks.length === 0 && delimiter === ',' && !hasCommas) marks.push('.');
    return {
      decimal: marks.length === 1 ? marks[0] : undefined,
      dateOrder: orders.length === 1 ? orders[0] : undefined,
    };
  }
}
