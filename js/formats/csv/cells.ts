// What the text of a cell means, whether it came from a file or from the caller.

const MISSING = /^(|\?|na|#?n\/a|nan|null|#(div\/0!|value!|ref!|num!|null!|name\?))$/i;
const NO_NUMBER = /^([-–—.]+|none|nil|unknown|missing|n\.a\.)$/i;
const PLAIN_NUMBER = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;

export function isMissing(text: string): boolean {
  return MISSING.test(text);
}

/** Missing among numbers or dates, though it would be a category among words. */
export function isPlaceholder(text: string): boolean {
  return NO_NUMBER.test(text);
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
