// Which cells are the same category or label.

import { fold, isBareNumber, isCode, plainNumber } from '../../formats/csv/cells.js';
import type { Cell, Column } from './column.js';

/** Spellings of one value have one key, as "Yes." and "yes" do, or 1.1 and "1.10". */
export function valueKey(cell: number | string): string {
  if (typeof cell === 'number') return String(cell);
  const text = fold(cell).replace(/(\p{L})\.$/u, '$1');
  return isCode(text) ? text : String(plainNumber(text) ?? text);
}

/** The same, but that section "1.10" is not section "1.1". */
export function keyOf(cell: number | string): string {
  return typeof cell === 'string' && /^\d+\.[1-9]\d?0$/.test(cell) ? cell : valueKey(cell);
}

/** The categories or labels that a model knows. */
export class Categories {
  /** Most cells are spelled as their category is, and need no key worked out. */
  readonly #bySpelling: Map<number | string, number | undefined>;
  readonly #byKey: Map<string, number>;
  readonly #byValue: Map<string, number>;
  /** If they are not all numbers, a later file's "2 kg" is no number either. */
  readonly #areText: boolean;

  constructor(known: string[]) {
    this.#byKey = new Map(known.map((each, place) => [keyOf(each), place]));
    this.#byValue = new Map(known.map((each, place) => [valueKey(each), place]));
    this.#bySpelling = new Map(known.map((each) => [each, this.#byKey.get(keyOf(each))]));
    this.#areText = !known.every(isBareNumber);
  }

  has(cell: number | string): boolean {
    return typeof cell === 'number' ? this.#byValue.has(String(cell)) : this.#byKey.has(keyOf(cell));
  }

  /** A later file may be read as numbers or dates where the first was text. Its cells then count as they were written. */
  cellOf(column: Column, row: number): Cell {
    const cell = column.cells[row];
    const text = column.textOf(row);
    if (!text || text === cell) return cell;
    if (this.has(text)) return text;
    return typeof cell === 'number' && this.#areText && !this.has(cell) ? text : cell;
  }

  placeOf(cell: number | string): number | undefined {
    return this.#bySpelling.get(cell) ?? this.#byKey.get(keyOf(cell)) ?? this.#byValue.get(valueKey(cell));
  }
}
