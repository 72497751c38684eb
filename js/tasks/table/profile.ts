// What one column of the training rows holds.

import { areStrays, FEW_VALUES, isCode, Numbering } from '../../formats/csv/cells.js';
import type { Slices } from '../../formats/csv/slices.js';
import { keyOf } from './categories.js';
import { lacksQuantity, quantityOf, type Cell, type Quantity } from './column.js';
import { Spread } from './scaling.js';

export interface Category {
  key: string;
  /** The commonest. */
  spelling: number | string;
  count: number;
}

/** What a cell means, which is worked out once for all that are the same. */
interface Spelling {
  category: Category;
  number: number | undefined;
  days: number | undefined;
  isWord: boolean;
  count: number;
}

/** Whole numbers with more values than this are measurements, even among words. */
const MOST_NUMBERED_NAMES = 50;

export class Profile {
  readonly number = new Spread();
  readonly date = new Spread();
  readonly numbering = new Numbering();
  /** How many cells are not missing. */
  present = 0;
  /** How many of those are neither numbers, dates nor placeholders for them. */
  words = 0;
  /** Whether a cell has digits that a number would not keep. */
  hasCodes = false;
  readonly #spellings = new Map<number | string, Spelling>();
  readonly #categories = new Map<string, Category>();

  static async of(cells: Cell[], slices: Slices, key = keyOf): Promise<Profile> {
    const profile = new Profile();
    await slices.each(cells, 1, (cell) => cell !== undefined && profile.#add(cell, key));
    return profile;
  }

  get distinct(): number {
    return this.#categories.size;
  }

  /** In the order in which they first came. */
  get categories(): Category[] {
    return [...this.#categories.values()];
  }

  get commonestFirst(): Category[] {
    return this.categories.sort((a, b) => b.count - a.count);
  }

  /** Its type if at most a few cells are out of line. */
  get plainType(): Quantity | 'category' {
    const type = this.date.count > this.number.count ? 'date' : 'number';
    const cells = this.number.count + this.date.count + this.words;
    const others = cells - this[type].count;
    const isQuantity = cells > 0 && !this.hasCodes && (others === 0 || areStrays(others, cells, this.distinct));
    return isQuantity ? type : 'category';
  }

  /** Measurements stay such among many words, and sections are none. */
  get type(): Quantity | 'category' {
    if (this.hasCodes || this.numbering.isShown) return 'category';
    const type = this.date.count > this.number.count ? 'date' : 'number';
    const { count, areWhole } = this[type];
    const fewest = areWhole ? Math.min(MOST_NUMBERED_NAMES, this.present / 2) : 0;
    return count > this.present / 3 && this.distinct > Math.max(FEW_VALUES, fewest) ? type : this.plainType;
  }

  #add(cell: number | string, key: typeof keyOf): void {
    const spelling = this.#spellings.get(cell) ?? this.#addSpelling(cell, key(cell));
    const { category, number, days, isWord } = spelling;
    this.present++;
    if (number !== undefined) this.number.add(number);
    if (days !== undefined) this.date.add(days);
    if (isWord) this.words++;
    category.count++;
    spelling.count++;
    if (spelling.count > (this.#spellings.get(category.spelling) as Spelling).count) category.spelling = cell;
  }

  #addSpelling(cell: number | string, key: string): Spelling {
    this.hasCodes ||= typeof cell === 'string' && isCode(cell);
    this.numbering.add(String(cell));
    const number = quantityOf(cell, 'number');
    const days = number === undefined ? quantityOf(cell, 'date') : undefined;
    const isWord = (number ?? days) === undefined && !lacksQuantity(cell);
    const category = this.#categories.get(key) ?? { key, spelling: cell, count: 0 };
    const spelling = { category, number, days, isWord, count: 0 };
    this.#categories.set(key, category);
    this.#spellings.set(cell, spelling);
    return spelling;
  }
}
