// What 0.1.0 made of a table. A run that it left unfinished has weights for these features, and no others.

import type { Slices } from '../../formats/csv/slices.js';
import { valueKey } from './categories.js';
import type { Cell, Column } from './column.js';
import { FEWEST_IDS, ID_NAME, wordsOf } from './identifiers.js';
import { labelsOf, taskOfNumbers } from './learn-target.js';
import type { Learner } from './learn.js';
import { Profile } from './profile.js';

const MOST_CATEGORIES = 100;
const COUNTER_NAME = /^(#|index|key|row|column 1|unnamed: 0)$|(^|[^a-z])(number|no|nr)\.?$/;

async function profileOf(column: Column, slices: Slices): Promise<Profile> {
  const profile = await Profile.of(column.cells, slices, valueKey);
  if (profile.plainType !== 'date' || column.files.size === 0) return profile;
  // With the centuries that it gave to years of two digits.
  const dates: Cell[] = [];
  await slices.each(column.cells, 1, (_, row) => dates.push(column.respell(row, { type: 'date' }) as Cell));
  return Profile.of(dates, slices, valueKey);
}

function isId(name: string, { plainType, distinct, present, number }: Profile): boolean {
  const words = wordsOf(name);
  if (plainType === 'date' || distinct <= present / 2) return false;
  if (ID_NAME.test(words)) return true;
  if (plainType === 'category') return distinct > FEWEST_IDS;
  const countsRows = number.areRising && distinct > FEWEST_IDS && number.least >= 0 && number.most < 2 * distinct;
  return number.areWhole && distinct === present && (countsRows || COUNTER_NAME.test(words));
}

function categoriesWith(known: string[], { commonestFirst }: Profile): string[] {
  const seen = commonestFirst.slice(0, MOST_CATEGORIES).map(({ key }) => key);
  return [...new Set([...known, ...seen])].slice(0, MOST_CATEGORIES);
}

export const VERSION_1: Learner = {
  async learnColumn(column, chosen, { slices }) {
    const { name } = column;
    const rows = column.cells.length;
    const profile = await profileOf(column, slices);
    const type = chosen ?? profile.plainType;
    if (type === 'ignore') return { name, type, reason: 'chosen' };
    const isConstant = profile.distinct + Number(profile.present < rows) < 2;
    if (!chosen && (isConstant || isId(name, profile))) {
      return { name, type: 'ignore', reason: isConstant ? 'constant' : 'id' };
    }
    if (type !== 'category') return { name, type, ...profile[type].scaling, hasMissing: profile[type].count < rows };
    return { name, type, categories: categoriesWith([], profile), hasMissing: profile.present < rows };
  },

  async extendColumn(known, column, { slices }) {
    if (known.type !== 'category') return known;
    return { ...known, categories: categoriesWith(known.categories, await profileOf(column, slices)) };
  },

  async learnTarget(column, choices, slices) {
    const profile = await profileOf(column, slices);
    const task = choices.task ?? (profile.plainType === 'category' ? 'classification' : taskOfNumbers(profile));
    return task === 'regression' ? { task, ...profile.number.scaling } : { task, labels: labelsOf(profile) };
  },

  async extendTarget(known, column, slices) {
    if (known.task === 'regression') return known;
    const keys = new Set(known.labels.map(valueKey));
    const fresh = labelsOf(await profileOf(column, slices)).filter((each) => !keys.has(valueKey(each)));
    return { ...known, labels: [...known.labels, ...fresh] };
  },
};
