// What one column of the training rows holds.

import { areStrays, FEW_VALUES, fold, isCode, plainNumber } from '../../formats/csv/cells.js';
import type { Slices } from '../../formats/csv/slices.js';
import type { Scaling } from '../objectives.js';
import { lacksQuantity, quantityOf, type Cell } from './table.js';

/** Spellings of one category have one key, as "Yes." and "yes" do, or 1 and "1.0". */
export function keyOf(cell: number | string): string {
  if (typeof cell === 'number') return String(cell);
  const text = fold(cell).replace(/(\p{L})\.$/u, '$1');
  return isCode(text) ? text : String(plainNumber(text) ?? text);
}

/** Running statistics of numbers, by Welford's method. */
class Spread {
  count = 0;
  least = Infinity;
  most = -Infinity;
  areWhole = true;
  areRising = true;
  #mean = 0;
  #squares = 0;

  add(value: number): void {
    this.areWhole &&= Number.isInteger(value);
    this.areRising &&= value > this.most;
    this.least = Math.min(this.least, value);
    this.most = Math.max(this.most, value);
    const step = value - this.#mean;
    this.#mean += step / ++this.count;
    this.#squares += step * (value - this.#mean);
  }

  get scaling(): Scaling {
    return { mean: this.#mean, deviation: Math.sqrt(this.#squares / this.count) || 1 };
  }
}

export class Profile {
  readonly number = new Spread();
  readonly date = new Spread();
  /** How many cells are not missing. */
  present = 0;
  /** How many of those are neither numbers, dates nor placeholders for them. */
  #words = 0;
  #hasCodes = false;
  readonly #counts = new Map<number | string, number>();
  readonly #categories = new Map<string, { spelling: number | string; count: number }>();

  static async of(cells: Cell[], slices: Slices): Promise<Profile> {
    const profile = new Profile();
    await slices.each(cells, 1, (cell) => cell !== undefined && profile.#add(cell));
    return profile;
  }

  get distinct(): number {
    return this.#categories.size;
  }

  /** Each in its commonest spelling, in the order in which they first came. */
  get categories(): { spelling: number | string; count: number }[] {
    return [...this.#categories.values()];
  }

  /** A few strays do not make a column one of categories. Reading them as numbers then names them. */
  get type(): 'number' | 'date' | 'category' {
    const type = this.date.count > this.number.count ? 'date' : 'number';
    const cells = this.number.count + this.date.count + this.#words;
    const others = cells - this[type].count;
    const isQuantity = cells > 0 && !this.#hasCodes && (others === 0 || areStrays(others, cells, this.distinct));
    return isQuantity ? type : 'category';
  }

  /** Whether it looks like measurements, though it cannot be read as such. */
  get isMixed(): boolean {
    return this.type === 'category' && this.number.count > this.present / 3 && this.distinct > FEW_VALUES;
  }

  #add(cell: number | string): void {
    this.present++;
    this.#hasCodes ||= typeof cell === 'string' && isCode(cell);
    const number = quantityOf(cell, 'number');
    const days = number === undefined ? quantityOf(cell, 'date') : undefined;
    if (number !== undefined) this.number.add(number);
    else if (days !== undefined) this.date.add(days);
    else if (!lacksQuantity(cell)) this.#words++;

    const key = keyOf(cell);
    const category = this.#categories.get(key) ?? { spelling: cell, count: 0 };
    const count = (this.#counts.get(cell) ?? 0) + 1;
    this.#counts.set(cell, count);
    if (count > (this.#counts.get(category.spelling) as number)) category.spelling = cell;
    category.count++;
    this.#categories.set(key, category);
  }
}
