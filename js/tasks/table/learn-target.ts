// Whether the target holds labels or numbers, and which.

import { describe, invalid, quoteAll } from '../../base/errors.js';
import { findName } from '../../formats/csv/cells.js';
import type { Slices } from '../../formats/csv/slices.js';
import { Categories } from './categories.js';
import type { Column } from './column.js';
import { areAllDifferent } from './identifiers.js';
import { profileBeside } from './learn-columns.js';
import { Profile } from './profile.js';
import { scalingWithout, wildTargets } from './scaling.js';
import type { Choices, TableTarget, TableTask } from './schema.js';
import { readSpelled } from './spelled.js';
import type { Table } from './table.js';

const MOST_NUMBERED_LABELS = 20;
const MOST_UNREPEATED_LABELS = 100;

export function targetColumn(table: Table, target: string): Column {
  const column = table.column(target);
  if (column) return column;
  throw invalid(
    `The rows have no column ${describe(target)}, which is the target. They have ${quoteAll(table.names)}.`,
  );
}

/** Numbers are labels if there are two of them, or if a few count from 0 or 1 without a gap. */
export function taskOfNumbers({ number, distinct }: Profile): TableTask {
  const isNumbering = [0, 1].includes(number.least) && number.most - number.least + 1 === distinct;
  const areFew = distinct <= Math.min(MOST_NUMBERED_LABELS, number.count / 2);
  return number.areWhole && (distinct === 2 || (isNumbering && areFew)) ? 'classification' : 'regression';
}

/** A caller who gives the target's type vouches for all its values. */
export function trustsTarget({ target, columns = {} }: Choices): boolean {
  return findName(Object.keys(columns), target) !== undefined;
}

export function labelsOf({ categories }: Profile): string[] {
  return categories.map(({ spelling }) => spelling as string);
}

export async function learnTarget(column: Column, choices: Choices, slices: Slices): Promise<TableTarget> {
  const name = describe(choices.target);
  const plain = await Profile.of(column.cells, slices);
  if (plain.present === 0) throw invalid(`No row has a value for the target ${name}.`);

  // Text that repeats, such as "5 kg" and "10 kg", is labels.
  const mayBeNumbers = plain.type === 'number' || plain.distinct > plain.present / 2;
  if (choices.task ? choices.task === 'regression' : mayBeNumbers) {
    const { profile, notation } = await readSpelled(column, plain, slices, choices.task && 'number');
    if (choices.task ?? (profile.type === 'number' && taskOfNumbers(profile) === 'regression')) {
      const { values } = profile.number;
      const wild = trustsTarget(choices) ? new Set() : await wildTargets(values, slices);
      const scaling = await scalingWithout(values, (value) => wild.has(value), slices);
      return { task: 'regression', ...scaling, notation };
    }
  }

  if (plain.distinct > MOST_UNREPEATED_LABELS && areAllDifferent(plain)) {
    const spread = `${plain.distinct} values in ${plain.present} rows, which is too many for labels`;
    throw invalid(`The target ${name} has ${spread}. If they are numbers, pass task: "regression".`);
  }
  const labels = labelsOf(plain);
  if (labels.length >= 2) return { task: 'classification', labels };
  throw invalid(`The target ${name} needs two labels or more, but has only ${quoteAll(labels)}.`);
}

/** Known labels keep their places. */
export async function extendTarget(known: TableTarget, column: Column, slices: Slices): Promise<TableTarget> {
  if (known.task === 'regression') return known;
  const labels = new Categories(known.labels);
  const fresh = labelsOf(await profileBeside(labels, column, slices)).filter((each) => !labels.has(each));
  return { ...known, labels: [...known.labels, ...fresh] };
}
