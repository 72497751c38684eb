// Finds the numbers or dates in a column, however they are spelled.

import { lastYearFor, readDay } from '../../formats/csv/dates.js';
import { Doubt } from '../../formats/csv/notation.js';
import { readAmount } from '../../formats/csv/numbers.js';
import type { Slices } from '../../formats/csv/slices.js';
import { Survey } from '../../formats/csv/survey.js';
import { DAY_MILLISECONDS, type Cell, type Column, type LearnedNotation, type Quantity } from './column.js';
import { FEWEST_IDS } from './identifiers.js';
import { Profile } from './profile.js';
import { readPeriod, readSpan } from './spans.js';

export interface Reading {
  profile: Profile;
  notation?: LearnedNotation;
}

const SAMPLE_SIZE = 50;

/** What a third or more of its values look like. */
function likelyType({ categories }: Profile): Quantity | undefined {
  const texts = categories.slice(0, SAMPLE_SIZE).map(({ spelling }) => String(spelling));
  const dates = texts.filter((text) => readDay(text) ?? readPeriod(text)).length;
  const numbers = texts.filter((text) => (readAmount(text) ?? readSpan(text, undefined)) !== undefined).length;
  if (Math.max(dates, numbers) <= texts.length / 3) return undefined;
  return dates > numbers ? 'date' : 'number';
}

/** That of its first file, or else what its text shows. */
async function notationOf(column: Column, isText: boolean, slices: Slices): Promise<LearnedNotation> {
  const [file] = column.files;
  if (file || !isText) return { ...file?.notation };
  const survey = new Survey(column.name);
  await slices.each(column.cells, 1, (cell, row) => typeof cell === 'string' && survey.add(cell, row));
  return { ...survey.notation(), isText };
}

/** So that a later file's two-digit years lie around those of the first, unless that spans more than a century. */
function lastYearAround({ date }: Profile): number {
  const [first, last] = [date.least, date.most].map((days) => new Date(days * DAY_MILLISECONDS).getUTCFullYear());
  return last - first < 100 ? Math.floor((first + last + 99) / 2) : lastYearFor('', []);
}

/** `plain` is the profile of its cells as they are. It stands if they are categories after all. */
export async function readSpelled(column: Column, plain: Profile, slices: Slices, chosen?: Quantity): Promise<Reading> {
  const isPlain = plain.type !== 'category' && (chosen ?? plain.type) === plain.type;
  const type = chosen ?? (plain.type === 'category' ? likelyType(plain) : plain.type);
  const isSure = chosen !== undefined || isPlain || [...column.files].some(({ doubt }) => doubt);
  const isMany = plain.distinct > FEWEST_IDS;
  const areCodes = plain.hasCodes || plain.numbering.isShown;
  if (!type || (!isSure && (areCodes || (type === 'number' && !isMany)))) return { profile: plain };

  const notation = await notationOf(column, !isPlain, slices);
  let profile = plain;
  if (!isPlain || plain.words > 0 || column.files.size > 0) {
    const cells: Cell[] = [];
    await slices.each(column.cells, 1, (_, row) => {
      const cell = column.respell(row, { type, notation });
      if (cell instanceof Doubt && (isSure || isMany)) throw column.doubtOf(row, cell);
      cells.push(cell instanceof Doubt ? column.cells[row] : cell);
    });
    if (cells.some((cell, row) => cell !== column.cells[row])) profile = await Profile.of(cells, slices);
  }
  if (!chosen && !isPlain && profile.type !== type) return { profile: plain };
  if (type === 'date') notation.lastYear = lastYearAround(profile);
  return { profile, notation };
}
