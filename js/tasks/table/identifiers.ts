// Columns that only name their rows, and so teach nothing about another row.

import { fold } from '../../formats/csv/cells.js';
import type { Profile } from './profile.js';

/** Below this many values, nothing tells an id from a measurement or a category. */
export const FEWEST_IDS = 10;

export const ID_NAME = /(^|[^a-z])(id|uuid|guid)$/;

/** An order's number names it. A week's or an atom's is a measure. */
const RECORDS =
  'order|invoice|receipt|serial|sample|record|row|line|customer|account|ticket|case|patient|phone|ref|s|sr';
const NUMBER_NAME = new RegExp(
  `^(#|key|row|unnamed: 0|((${RECORDS})[ ._]*)?(no|nr)\\.?|(${RECORDS})[ ._]*(number|#))$`,
);
/** These may hold anything, so they must count the rows as well. */
const COUNTER_NAME = /^(index|number|column 1)$/;

/** Such as "order id", for "orderId". */
export function wordsOf(name: string): string {
  return fold(name.replace(/([a-z])([A-Z])/g, '$1 $2'));
}

export function areAllDifferent({ distinct, present }: Profile): boolean {
  return distinct > FEWEST_IDS && distinct > 0.9 * present;
}

export function isNamedAsId(name: string, { type, distinct, present, number }: Profile): boolean {
  const hasFractions = type === 'number' && !number.areWhole;
  return ID_NAME.test(wordsOf(name)) && type !== 'date' && !hasFractions && distinct > present / 2;
}

/** Numbers are never ids by their values alone: ages and years are all different and in order too. */
export function isId(name: string, profile: Profile): boolean {
  const { type, distinct, present, number } = profile;
  if (type === 'category') return areAllDifferent(profile);
  if (type === 'date' || !number.areWhole || distinct < present) return false;
  // The rows may be a part of a table, so the count may have gaps.
  const countsRows = number.least >= 0 && number.least <= 1 + distinct / 10 && number.most < 2 * distinct;
  return NUMBER_NAME.test(wordsOf(name)) || (countsRows && distinct > FEWEST_IDS && COUNTER_NAME.test(wordsOf(name)));
}
