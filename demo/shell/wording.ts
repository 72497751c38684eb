const FOUR_DIGITS = new Intl.NumberFormat('en', { maximumSignificantDigits: 4 });
const MOST_LISTED = 6;

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

export function percent(share: number): string {
  return `${Math.round(100 * share)}%`;
}

export function rounded(value: number): string {
  return FOUR_DIGITS.format(value);
}

/** Such as "cat, dog, fish and 4 more". */
export function listed(names: Iterable<string>): string {
  const all = [...names];
  const more = all.length > MOST_LISTED ? ` and ${all.length - MOST_LISTED} more` : '';
  return all.slice(0, MOST_LISTED).join(', ') + more;
}

/** Spellings that differ only in letter case, spacing or Unicode form fold to the same text, as in a TableModel. */
export function fold(text: string): string {
  return text.normalize('NFKC').trim().replace(/\s+/g, ' ').toLowerCase();
}
