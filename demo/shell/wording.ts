const FOUR_DIGITS = new Intl.NumberFormat('en', { maximumSignificantDigits: 4 });

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

export function percent(share: number): string {
  return `${Math.round(100 * share)}%`;
}

export function rounded(value: number): string {
  return FOUR_DIGITS.format(value);
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message || thrown.name : String(thrown);
}
