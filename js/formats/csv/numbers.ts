// Numbers as people and spreadsheets write them.

import { plainNumber, type DecimalMark } from './cells.js';
import { isCurrency } from './currencies.js';
import { isMeasure } from './units.js';

/** A cell's value under each decimal mark that makes sense of it, and the unit beside it. */
export interface Amount extends Partial<Record<DecimalMark, number>> {
  unit: string;
  /** As "2XL", "12B" and "3rd" may. Only the rest of the column can tell. */
  mayBeCode?: boolean;
}

const CURRENCY = String.raw`\p{L}{0,3}\p{Sc}|\p{L}{1,4}[./]??`;
const DIGITS = String.raw`[.,]?\d(?:[\d.,'’ ]*\d)?(?:e[-+]?\d+)?\.?`;
const WORD = String.raw`[\p{L}\p{Sc}%‰°/"'’”](?:[\p{L}\p{M}\p{Sc}°/.·]|(?<=m|ft|in)[23]){0,11}`;
/** Two words are seldom a unit, and often a street. */
const UNIT = String.raw`(?:(?:sq|cu|fl)\.? )?${WORD}(?: \p{Sc})?`;
const PARTS = new RegExp(
  String.raw`^(?<lead>[-+(]?)(?:(?<currency>${CURRENCY})(?<gap> *))?(?<sign>[-+(]?)` +
    String.raw`(?<digits>${DIGITS}|-)(?<close>[-)]?)(?<space> *)(?<unit>${UNIT})?(?<end>\)?)$`,
  'iu',
);

const SIGNS = new Map(Object.entries({ '': 1, '+': 1, '-': -1, '()': -1 }));

/** India groups by two before the last three. */
const GROUPED = {
  '.': /^[1-9]\d{0,2}((,\d\d)*,\d{3}|([,'’ ]\d{3})+)(\.\d*)?$/,
  ',': /^[1-9]\d{0,2}([.'’ ]\d{3})+(,\d*)?$/,
};

function valueOf(digits: string, mark: DecimalMark): number | undefined {
  if (mark === '.') return plainNumber(GROUPED[mark].test(digits) ? digits.replace(/[,'’ ]/g, '') : digits);
  const bare = GROUPED[mark].test(digits) ? digits.replace(/[.'’ ]/g, '') : digits;
  return bare.includes('.') ? undefined : plainNumber(bare.replace(',', '.'));
}

/** Unicode keeps each script's digits together, from 0 to 9. */
function latinDigit(digit: string): string {
  const point = digit.codePointAt(0) as number;
  let zero = point;
  while (/\p{Nd}/u.test(String.fromCodePoint(zero - 1))) zero--;
  return String((point - zero) % 10);
}

/** With the digits, signs and spaces of ASCII. */
export function plainSpelling(cell: string): string {
  if (!/[^ -~]/.test(cell)) return cell;
  const signs = cell
    .normalize('NFKC')
    .replace(/\p{Cf}/gu, '')
    .replace(/[−–—]/g, '-');
  return signs
    .replaceAll('٫', '.')
    .replaceAll('٬', '’')
    .replace(/(?![0-9])\p{Nd}/gu, latinDigit);
}

/** Letters before digits make a code, as in "Q1" and "PC-17", unless they are a currency and written as one. */
function isMoney({ currency, gap, sign, digits }: Record<string, string>): boolean {
  if (/\p{Sc}/u.test(currency)) return true;
  if (/^0\d/.test(digits)) return false;
  return (gap !== '' || /[.,]/.test(digits) || (currency.length > 1 && sign === '')) && isCurrency(currency);
}

function mayBeCode({ currency, digits, space, unit = '' }: Record<string, string>): boolean {
  if (currency || space || /\D/.test(digits)) return false;
  return /^([A-JL-Z]|st|nd|rd|th)$/.test(unit) || (/^[A-Z]+$/.test(unit) && !isMeasure(unit) && !isCurrency(unit));
}

const LONGEST = 64;

export function readAmount(cell: string): Amount | undefined {
  if (/^-?\d{1,15}$/.test(cell)) return { '.': Number(cell), ',': Number(cell), unit: '' };
  const parts = cell.length > LONGEST ? undefined : PARTS.exec(plainSpelling(cell))?.groups;
  if (!parts || (parts.currency && !isMoney(parts))) return undefined;

  const unit = (parts.currency ?? '') + (parts.unit ?? '');
  const sign = SIGNS.get(parts.lead + parts.sign + parts.close + parts.end);
  if (sign === undefined) return undefined;
  // An accountant's zero.
  if (parts.digits === '-') return unit && isCurrency(unit) ? { '.': 0, ',': 0, unit } : undefined;
  const point = valueOf(parts.digits, '.');
  const comma = valueOf(parts.digits, ',');
  if ((point ?? comma) === undefined) return undefined;
  return { '.': point && sign * point, ',': comma && sign * comma, unit, mayBeCode: mayBeCode(parts) };
}
