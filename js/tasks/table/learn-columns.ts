// What becomes of each column but the target, in the first `fit` and in later ones.

import { describe, invalid, quoteAll, type WasmTrainError } from '../../base/errors.js';
import type { Slices } from '../../formats/csv/slices.js';
import { Categories, keyOf } from './categories.js';
import { lacksQuantity, quantityOf, type Cell, type Column, type Quantity } from './column.js';
import { isId, isNamedAsId } from './identifiers.js';
import { Profile } from './profile.js';
import { featureScaling } from './scaling.js';
import type { ColumnType, TableColumn } from './schema.js';
import { readSpelled } from './spelled.js';

export interface Learning {
  slices: Slices;
  warn(warning: WasmTrainError): void;
}

type Ignored = Extract<TableColumn, { type: 'ignore' }>;
type CategoryColumn = Extract<TableColumn, { type: 'category' }>;

const MOST_CODES = 100;

/** Each category is a feature of every row, so a long table has room for fewer: 512 MB for all its columns. */
const MOST_CATEGORIES = 4096;
const MOST_VALUES = 2 ** 27;
const SURE_ROOM = 100;

/** The words among a column's numbers or dates that come more than once. */
function codesIn(profile: Profile, type: Quantity): string[] {
  const isCode = (cell: number | string): boolean => !lacksQuantity(cell) && quantityOf(cell, type) === undefined;
  const codes = profile.commonestFirst.filter(({ spelling, count }) => count > 1 && isCode(spelling));
  return codes.slice(0, MOST_CODES).map(({ key }) => key);
}

function constantColumn(name: string, { categories: [only] }: Profile): Ignored {
  return { name, type: 'ignore', reason: 'constant', value: only?.spelling ?? null };
}

export async function learnColumn(
  column: Column,
  chosen: ColumnType | undefined,
  learning: Learning,
): Promise<TableColumn> {
  const { name, cells } = column;
  if (chosen === 'ignore') return { name, type: 'ignore', reason: 'chosen' };
  const plain = await Profile.of(cells, learning.slices);
  // One value and blanks, as a tick box leaves, are two values.
  if (!chosen && plain.distinct + Number(plain.present < cells.length) < 2) return constantColumn(name, plain);
  return learnVarying(column, plain, chosen, learning);
}

async function learnVarying(
  column: Column,
  plain: Profile,
  chosen: Quantity | 'category' | undefined,
  { slices, warn }: Learning,
): Promise<TableColumn> {
  const { name } = column;
  const rows = column.cells.length;
  if (!chosen && isNamedAsId(name, plain)) return { name, type: 'ignore', reason: 'id' };
  const { profile, notation } =
    chosen === 'category' ? { profile: plain } : await readSpelled(column, plain, slices, chosen);
  if (!chosen && isId(name, profile)) return { name, type: 'ignore', reason: 'id' };

  const type = chosen ?? profile.type;
  if (type === 'category') {
    return { name, type, categories: profile.commonestFirst.map(({ key }) => key), hasMissing: profile.present < rows };
  }
  const { count } = profile[type];
  const learned = { name, type, ...(await featureScaling(profile[type], slices)), hasMissing: count < rows };
  const others = profile.words + profile[type === 'date' ? 'number' : 'date'].count;
  if (chosen || others === 0) return { ...learned, notation };
  warn(
    invalid(
      `The column ${describe(name)} mixes ${type}s with text, which is read as codes: ${others} of ${rows} cells.`,
    ),
  );
  return { ...learned, notation, codes: codesIn(profile, type) };
}

/** A column that was constant takes part once it has another value. The old value sets none of its features. */
async function revive(known: Ignored, column: Column, learning: Learning): Promise<TableColumn> {
  const { value } = known;
  const plain = await Profile.of(column.cells, learning.slices);
  if (plain.present === 0) return known;
  // 0.1.0 did not keep the value.
  if (value === undefined) return learnColumn(column, undefined, learning);
  if (value !== null && plain.distinct === 1 && plain.categories[0].key === keyOf(value)) return known;

  // A few rows show little, so the old value has a say in the type.
  const isWord = value !== null && (quantityOf(value, 'number') ?? quantityOf(value, 'date')) === undefined;
  const learned = await learnVarying(column, plain, isWord ? 'category' : undefined, learning);
  if (learned.type === 'ignore') return plain.present > 1 ? learned : known;
  if (value === null) return { ...learned, hasMissing: false };
  if (learned.type === 'category') {
    const baseline = keyOf(value);
    return { ...learned, categories: learned.categories.filter((each) => each !== baseline), baseline };
  }
  const mean = quantityOf(value, learned.type) ?? learned.mean;
  const deviation = Math.hypot(plain.distinct > 1 ? learned.deviation : 0, learned.mean - mean) || 1;
  return { ...learned, mean, deviation };
}

/** The profile of cells that may be new categories or labels. */
export async function profileBeside(known: Categories, column: Column, slices: Slices): Promise<Profile> {
  const cells: Cell[] = [];
  await slices.each(column.cells, 1, (_, row) => cells.push(known.cellOf(column, row)));
  return Profile.of(cells, slices);
}

/** Types and scaling stay, since the weights depend on them, and known categories keep their places. */
export async function extendColumn(known: TableColumn, column: Column, learning: Learning): Promise<TableColumn> {
  if (known.type === 'ignore') return known.reason === 'constant' ? revive(known, column, learning) : known;
  if (known.type !== 'category') return known;
  const categories = new Categories(known.categories);
  const { commonestFirst } = await profileBeside(categories, column, learning.slices);
  const fresh = commonestFirst.filter(({ key, spelling }) => !categories.has(spelling) && key !== known.baseline);
  return { ...known, categories: [...known.categories, ...fresh.map(({ key }) => key)] };
}

/** Drops the rarest new categories for which there is no room, and says so, as it does of ids. */
export function settleColumns(columns: TableColumn[], before: TableColumn[], rows: number, { warn }: Learning) {
  const ids = columns.filter(
    (column, at) => column !== before[at] && column.type === 'ignore' && column.reason === 'id',
  );
  if (ids.length > 0) {
    const names = quoteAll(ids.map(({ name }) => name));
    warn(invalid(`Left out as ids, which only name their rows: ${names}. To use one, give its type in "columns".`));
  }

  const isWide = (column: TableColumn): column is CategoryColumn =>
    column.type === 'category' && column.categories.length > SURE_ROOM;
  const room = Math.min(MOST_CATEGORIES, Math.floor(MOST_VALUES / rows / columns.filter(isWide).length));
  return columns.map((column, at) => {
    const known = before[at]?.type === 'category' ? before[at].categories.length : 0;
    const most = Math.max(SURE_ROOM, room, known);
    if (!isWide(column) || column.categories.length <= most) return column;
    const values = `${column.categories.length} values, and ${rows} rows leave room for ${most}`;
    warn(invalid(`The column ${describe(column.name)} has ${values}. The rarest count as one.`));
    return { ...column, categories: column.categories.slice(0, most) };
  });
}
