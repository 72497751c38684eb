// Numbers as people and spreadsheets write them.

import { plainNumber } from './cells.js';

export type DecimalMark = '.' | ',';

/** A cell's value under each decimal mark that makes sense of it, and the unit beside it. */
export interface Amount extends Partial<Record<DecimalMark, number>> {
  unit: string;
}

const PARTS =
  /^([-+]?)(\p{Sc}?) ?([-+]?)([.,]?\d(?:[\d.,'’ ]*\d)?(?:e[-+]?\d+)?\.?)(-?) ?([\p{L}\p{Sc}%°][\p{L}/]{0,7})?$/iu;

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

const LONGEST = 64;

export function readAmount(cell: string): Amount | undefined {
  if (/^-?\d{1,15}$/.test(cell)) return { '.': Number(cell), ',': Number(cell), unit: '' };
  if (cell.length > LONGEST) return undefined;
  const text = /[^ -~]/.test(cell) ? cell.normalize('NFKC').replace(/[−–]/g, '-') : cell;
  const isBracketed = text.startsWith('(') && text.endsWith(')');
  const parts = PARTS.exec(isBracketed ? text.slice(1, -1) : text);
  if (!parts) return undefined;

  const [, outerSign, currency, innerSign, digits, lateSign, unit = ''] = parts;
  const signs = (isBracketed ? '-' : '') + outerSign + innerSign + lateSign;
  const point = valueOf(digits, '.');
  const comma = valueOf(digits, ',');
  if (signs.length > 1 || (point ?? comma) === undefined) return undefined;
  const sign = signs === '-' ? -1 : 1;
  return { '.': point && sign * point, ',': comma && sign * comma, unit: currency + unit };
}
