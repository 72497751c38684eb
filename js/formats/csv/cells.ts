// What the text of a cell means, whether it came from a file or from the caller.

export type DecimalMark = '.' | ',';

const MISSING = /^(|\?|na|#?n\/a|nan|null|#(div\/0!|value!|ref!|num!|null!|name\?))$/i;
/** As MySQL, PostgreSQL, pandas, R, Go and database browsers write it. "Nat" is a name. */
const EXPORTED_NULL = /^(\\N|NaT|<NA>|[<([](nil|null|NULL)[>)\]])$/;
/** Words for nothing, and a spreadsheet's errors in any language. */
const NO_NUMBER = /^([-–—.…]+|none|nil|unknown|missing|undefined|\(blank\)|[nk]\. ?[ad]\.|#+|#[\p{L}¡¿/0]+[!?]?)$/iu;
const PLAIN_NUMBER = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;

export function isMissing(text: string): boolean {
  return MISSING.test(text);
}

export function isExportedNull(text: string): boolean {
  return EXPORTED_NULL.test(text);
}

/** Missing among numbers or dates, though it would be a category among words. */
export function isPlaceholder(text: string): boolean {
  return NO_NUMBER.test(text) || isExportedNull(text);
}

export function plainNumber(text: string): number | undefined {
  const value = PLAIN_NUMBER.test(text) ? Number(text) : NaN;
  return Number.isFinite(value) ? value : undefined;
}

/** Digits that a number would not keep: a leading zero, or more than a double holds. */
export function isCode(text: string): boolean {
  return /^(0\d+|\d{16,})$/.test(text);
}

/** Spellings that differ only in letter case, spacing or Unicode form fold to the same text. */
export function fold(text: string): string {
  return text.normalize('NFKC').trim().replace(/\s+/g, ' ').toLowerCase();
}

/** "Body mass", "bodyMass" and "BODY_MASS" are one name. */
export function nameKey(name: string): string {
  return fold(name).replace(/[ _]/g, '');
}

/** The one of `names` that is `wanted`, or else is another spelling of it. */
export function findName(names: readonly string[], wanted: string): string | undefined {
  const key = nameKey(wanted);
  return names.includes(wanted) ? wanted : names.find((name) => nameKey(name) === key);
}

/** Up to this many values, numbers and words may well be categories side by side. */
export const FEW_VALUES = 12;

/** Tells a column of numbers with a slip in it from a column of categories, such as 0, 1, 2 and "3+". */
export function areStrays(others: number, cells: number, distinct: number): boolean {
  return others > 0 && others <= cells / 5 && (others === 1 || distinct > FEW_VALUES);
}

/** Whether text is the shortest way to write a number, so that nothing is lost by reading it as one. */
export function isBareNumber(text: string): boolean {
  return String(plainNumber(text)) === text;
}

/** Parts of a section or a version seldom count higher, and cents often do. */
const MOST_PARTS = 30;

/** Tells sections and versions, where 1.10 follows 1.9, from fractions, where it is 1.1. */
export class Numbering {
  readonly #seen = new Set<string>();
  #isPossible = true;

  add(text: string): void {
    if (!this.#isPossible) return;
    const parts = /^\d{1,2}(?:\.(0|[1-9]\d?))?$/.exec(text);
    this.#isPossible = parts !== null && Number(parts[1] ?? 0) <= MOST_PARTS;
    this.#seen.add(text);
  }

  /** Numbers that are padded to two places have none with one. */
  get isShown(): boolean {
    const short = [...this.#seen].filter((text) => /\.\d$/.test(text));
    const hasTenth = [...this.#seen].some((text) => text.endsWith('.10'));
    return this.#isPossible && short.some((text) => hasTenth || (!text.endsWith('.0') && this.#seen.has(`${text}0`)));
  }
}
