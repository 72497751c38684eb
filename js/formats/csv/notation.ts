// How a column writes its numbers or dates, and the reading of one cell by that.

import { describe } from '../../base/errors.js';
import type { DecimalMark } from './cells.js';
import { lastYearFor, readDay, shortYear, withCentury, type DateOrder } from './dates.js';
import { readAmount } from './numbers.js';
import { convertUnit } from './units.js';

/** What a column does not show is absent. */
export interface Notation {
  decimal?: DecimalMark;
  dateOrder?: DateOrder;
  /** Empty where thousands and millions, as in "1.2K", are multiplied out. */
  unit?: string;
  /** Years of two digits are among the hundred that end with this one. */
  lastYear?: number;
}

/** Why a cell has no one reading, as the end of a sentence about it. */
export class Doubt {
  constructor(readonly reason: string) {}

  static between(readings: unknown[], option: 'decimal' | 'dateOrder'): Doubt {
    const ways = option === 'decimal' ? '"." or ","' : '"dmy" or "mdy"';
    return new Doubt(`which may be ${readings.map(describe).join(' or ')}. Pass ${option}: ${ways}.`);
  }
}

/** The reading that `way` gives, or else the only one. */
function choose<Way extends string, Value>(readings: Partial<Record<Way, Value>>, ways: Way[], way: Way | undefined) {
  const [first, second] = ways.map((each) => readings[each]);
  const areAtOdds = first !== undefined && second !== undefined && first !== second;
  return (way && readings[way]) ?? (areAtOdds ? undefined : (first ?? second));
}

/** Undefined if it cannot be given in the notation's unit. `implied` is the unit of a cell that names none. */
export function readNumber(text: string, { decimal, unit }: Notation, implied = ''): number | Doubt | undefined {
  const amount = readAmount(text);
  if (!amount) return undefined;
  const value = choose<DecimalMark, number>(amount, ['.', ','], decimal);
  if (value === undefined) return Doubt.between([amount['.'], amount[',']], 'decimal');
  const given = amount.unit || implied;
  return !given || unit === undefined ? value : convertUnit(value, given, unit);
}

/** As ISO 8601. */
export function readDate(text: string, { dateOrder, lastYear }: Notation): string | Doubt | undefined {
  const day = readDay(text);
  if (!day) return undefined;
  const complete = (date: string): string => withCentury(date, lastYear ?? lastYearFor('', [shortYear(date) ?? 0]));
  const date = choose(day, ['dmy', 'mdy'], dateOrder);
  return date ? complete(date) : Doubt.between([day.dmy as string, day.mdy as string].map(complete), 'dateOrder');
}
