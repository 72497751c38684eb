// What cells show of two rival conventions, such as the decimal point and the decimal comma.

import { describe } from '../../base/errors.js';
import { readDate, readNumber, type Doubt } from './notation.js';

interface Sighting {
  row: number;
  cell: string;
}

export class Evidence<Way extends string> {
  readonly #option: 'decimal' | 'dateOrder';
  readonly #ways: [Way, Way];
  /** For each way, the first cell that only it can read. */
  readonly #proofs = new Map<Way, Sighting>();
  /** The first cell that they read differently. */
  #doubt?: Sighting;

  constructor(option: 'decimal' | 'dateOrder', ...ways: [Way, Way]) {
    this.#option = option;
    this.#ways = ways;
  }

  get proven(): Way[] {
    return [...this.#proofs.keys()];
  }

  get doubtful(): string | undefined {
    return this.#doubt?.cell;
  }

  add(cell: string, row: number, values: Partial<Record<Way, unknown>>): void {
    const readings = this.#ways.map((way) => values[way]);
    if (readings[0] === readings[1]) return;
    const only = readings.includes(undefined) && this.#ways[1 - readings.indexOf(undefined)];
    if (!only) this.#doubt ??= { cell, row };
    else if (!this.#proofs.has(only)) this.#proofs.set(only, { cell, row });
  }

  /** The column's own proof goes before what the rest of the file shows. */
  settle(usual: Way | undefined): Way | undefined {
    return this.#proofs.size > 1 ? undefined : (this.proven[0] ?? usual);
  }

  /** The cell that keeps the column from being read in that way, and why. */
  fault(way: Way | undefined): (Sighting & Doubt) | undefined {
    const [first, second] = this.#proofs.values();
    const against = second ?? (way && !this.#proofs.has(way) ? first : undefined);
    if (against) {
      const other = second ? `${describe(first.cell)} in row ${first.row}` : `${this.#option}: ${describe(way)}`;
      return { ...against, reason: `which does not go with ${other}. Write the whole column in one way.` };
    }
    if (way || !this.#doubt) return undefined;
    const read = this.#option === 'decimal' ? readNumber : readDate;
    return { ...this.#doubt, reason: (read(this.#doubt.cell, {}) as Doubt).reason };
  }
}
