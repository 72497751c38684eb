// What a model learns of a table before it trains: which columns to use, how to scale them, and its labels.

import { describe, invalid, quoteAll, type WasmTrainError } from '../../base/errors.js';
import { arrayOf, boolean, finite, label, oneOf, positive, record, text, type Rule } from '../../base/options.js';
import { findName, fold, nameKey } from '../../formats/csv/cells.js';
import type { Slices } from '../../formats/csv/slices.js';
import type { Scaling } from '../objectives.js';
import { keyOf, Profile } from './profile.js';
import type { Cell, Table } from './table.js';

export type TableTask = 'classification' | 'regression';
export type ColumnType = 'number' | 'date' | 'category' | 'ignore';

/** A column that had missing cells has one more feature, which marks them. */
export type TableColumn = { name: string } & (
  | { type: 'number' | 'date'; mean: number; deviation: number; hasMissing: boolean }
  | { type: 'category'; categories: string[]; hasMissing: boolean }
  | { type: 'ignore'; reason: 'id' | 'constant' | 'chosen' }
);

/** What the caller chose. */
export interface Choices {
  target: string;
  task?: TableTask;
  columns?: Record<string, ColumnType>;
}

export type TableTarget = { task: 'classification'; labels: string[] } | ({ task: 'regression' } & Scaling);

export interface Schema {
  columns: TableColumn[];
  target: TableTarget;
}

const MOST_CATEGORIES = 100;
const MOST_NUMBERED_LABELS = 20;

/** Below this many values, nothing tells an id from a measurement or a category. */
const FEWEST_IDS = 10;

const ID_NAME = /(^|[^a-z])(id|uuid|guid)$/;
const COUNTER_NAME = /^(#|index|key|row|column 1|unnamed: 0)$|(^|[^a-z])(number|no|nr)\.?$/;

/** Such as "order id", for "orderId". */
function wordsOf(name: string): string {
  return fold(name.replace(/([a-z])([A-Z])/g, '$1 $2'));
}

function isId(name: string, { type, distinct, present, number }: Profile): boolean {
  const words = wordsOf(name);
  if (type === 'date' || distinct <= present / 2) return false;
  if (ID_NAME.test(words)) return true;
  if (type === 'category') return distinct > FEWEST_IDS;
  // The rows may be a part of a table, so the count may have gaps.
  const countsRows = number.areRising && distinct > FEWEST_IDS && number.least >= 0 && number.most < 2 * distinct;
  return number.areWhole && distinct === present && (countsRows || COUNTER_NAME.test(words));
}

/** `known` keep their places, and the commonest of the others follow while there is room. */
function categoriesWith(known: string[], profile: Profile): string[] {
  const seen = profile.categories.sort((a, b) => b.count - a.count).slice(0, MOST_CATEGORIES);
  return [...new Set([...known, ...seen.map(({ spelling }) => keyOf(spelling))])].slice(0, MOST_CATEGORIES);
}

function learnColumn(name: string, profile: Profile, rows: number, chosen: ColumnType | undefined): TableColumn {
  const type = chosen ?? profile.type;
  if (type === 'ignore') return { name, type, reason: 'chosen' };
  const hasMissing = (type === 'category' ? profile.present : profile[type].count) < rows;
  // One value and blanks, as a tick box leaves, are two values.
  if (!chosen && profile.distinct + Number(profile.present < rows) < 2)
    return { name, type: 'ignore', reason: 'constant' };
  if (!chosen && isId(name, profile)) return { name, type: 'ignore', reason: 'id' };
  if (type === 'category') return { name, type, categories: categoriesWith([], profile), hasMissing };
  return { name, type, ...profile[type].scaling, hasMissing };
}

/** Numbers are labels if there are two of them, or if a few count from 0 or 1 without a gap. */
function guessTask({ type, number, distinct }: Profile): TableTask {
  if (type === 'category') return 'classification';
  const isNumbering = [0, 1].includes(number.least) && number.most - number.least + 1 === distinct;
  const areFew = distinct <= Math.min(MOST_NUMBERED_LABELS, number.count / 2);
  return number.areWhole && (distinct === 2 || (isNumbering && areFew)) ? 'classification' : 'regression';
}

function labelsWith(known: string[], profile: Profile): string[] {
  const keys = new Set(known.map(keyOf));
  const fresh = profile.categories.map(({ spelling }) => spelling as string).filter((each) => !keys.has(keyOf(each)));
  return [...known, ...fresh];
}

export function targetCells(table: Table, target: string): Cell[] {
  const cells = table.column(target);
  if (cells) return cells;
  throw invalid(
    `The rows have no column ${describe(target)}, which is the target. They have ${quoteAll(table.names)}.`,
  );
}

function learnTarget(profile: Profile, { target, task = guessTask(profile) }: Choices): TableTarget {
  if (profile.present === 0) throw invalid(`No row has a value for the target ${describe(target)}.`);
  if (task === 'regression') return { task, ...profile.number.scaling };
  if (profile.distinct > Math.max(MOST_CATEGORIES, profile.present / 2)) {
    const spread = `${profile.distinct} values in ${profile.present} rows, which is too many for labels`;
    throw invalid(`The target ${describe(target)} has ${spread}. If they are numbers, pass task: "regression".`);
  }
  const labels = labelsWith([], profile);
  if (labels.length >= 2) return { task, labels };
  throw invalid(`The target ${describe(target)} needs two labels or more, but has only ${quoteAll(labels)}.`);
}

/** So that neither the order of a file's columns nor the spelling of their names makes a difference. */
function inOrder(names: string[]): string[] {
  const keyed = names.map((name) => ({ name, key: `${nameKey(name)} ${name}` }));
  return keyed.sort((a, b) => (a.key < b.key ? -1 : 1)).map(({ name }) => name);
}

export async function learnSchema(
  table: Table,
  choices: Choices,
  slices: Slices,
  warn: (warning: WasmTrainError) => void,
): Promise<Schema> {
  const answers = targetCells(table, choices.target);
  const target = learnTarget(await Profile.of(answers, slices), choices);
  const chosen = new Map(
    Object.entries(choices.columns ?? {}).map(([wanted, type]) => {
      const name = findName(table.names, wanted);
      if (name !== undefined) return [name, type];
      throw invalid(`The option "columns" has ${describe(wanted)}, but the rows have ${quoteAll(table.names)}.`);
    }),
  );

  const columns: TableColumn[] = [];
  for (const name of inOrder(table.names)) {
    const cells = table.column(name) as Cell[];
    if (cells === answers) continue;
    const profile = await Profile.of(cells, slices);
    columns.push(learnColumn(name, profile, table.count, chosen.get(name)));
    if (profile.isMixed && !chosen.has(name) && !ID_NAME.test(wordsOf(name))) {
      const mix = `The column ${describe(name)} mixes numbers with text or leading zeros, so it is not read as numbers.`;
      warn(invalid(`${mix} Give its type in the option "columns".`));
    }
  }
  if (columns.some(({ type }) => type !== 'ignore')) return { columns, target };
  const leftOut =
    columns.length > 0 ? `, since ${quoteAll(columns.map(({ name }) => name))} are ids, constant or ignored` : '';
  throw invalid(
    `No column is left to learn from${leftOut}. Give one a type in the option "columns", or add more rows.`,
  );
}

/** Adds the labels and categories of more rows. Types and scaling stay, since the weights depend on them. */
export async function extendSchema(known: Schema, table: Table, choices: Choices, slices: Slices): Promise<Schema> {
  const columns: TableColumn[] = [];
  for (const column of known.columns) {
    if (column.type !== 'category') columns.push(column);
    else {
      const profile = await Profile.of(table.column(column.name) ?? [], slices);
      columns.push({ ...column, categories: categoriesWith(column.categories, profile) });
    }
  }
  const { target } = known;
  if (target.task === 'regression') return { columns, target };
  const profile = await Profile.of(targetCells(table, choices.target), slices);
  return { columns, target: { ...target, labels: labelsWith(target.labels, profile) } };
}

const task = oneOf('classification', 'regression');
const columnType = oneOf('number', 'date', 'category', 'ignore');

const columnTypes: Rule<Record<string, ColumnType>> = (value, name) =>
  Object.fromEntries(
    Object.entries(record(value, name)).map(([key, type]) => [key, columnType(type, `${name} for "${key}"`)]),
  );

export const CHOICE_RULES = { target: text, task, columns: columnTypes };

function readScaling({ mean, deviation }: Record<string, unknown>, name: string): Scaling {
  return { mean: finite(mean, `${name}.mean`), deviation: positive(deviation, `${name}.deviation`) };
}

const readColumn: Rule<TableColumn> = (value, title) => {
  const fields = record(value, title);
  const name = text(fields.name, `${title}.name`);
  const type = columnType(fields.type, `${title}.type`);
  if (type === 'ignore')
    return { name, type, reason: oneOf('id', 'constant', 'chosen')(fields.reason, `${title}.reason`) };
  const hasMissing = boolean(fields.hasMissing, `${title}.hasMissing`);
  if (type !== 'category') return { name, type, ...readScaling(fields, title), hasMissing };
  return { name, type, categories: arrayOf(text)(fields.categories, `${title}.categories`), hasMissing };
};

/** Checks a schema from a file. */
export function readSchema(given: unknown): Schema {
  const fields = record(given, 'schema');
  const target = record(fields.target, 'target');
  return {
    columns: arrayOf(readColumn)(fields.columns, 'columns'),
    target:
      task(target.task, 'target.task') === 'regression'
        ? { task: 'regression', ...readScaling(target, 'target') }
        : { task: 'classification', labels: arrayOf(label)(target.labels, 'target.labels') },
  };
}
