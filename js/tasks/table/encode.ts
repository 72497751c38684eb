// Turns rows into numbers, with what was learned of their columns.

import { describe, invalid, quoteAll } from '../../base/errors.js';
import type { Slices } from '../../formats/csv/slices.js';
import { keyOf } from './profile.js';
import { targetCells, type TableTarget, type TableColumn } from './schema.js';
import type { Cell, Table } from './table.js';

/** In deviations. One wild cell must not drown the other columns. */
export const FARTHEST = 10;

export function widthOf(column: TableColumn): number {
  if (column.type === 'ignore') return 0;
  return (column.type === 'category' ? column.categories.length : 1) + Number(column.hasMissing);
}

export function featureWidth(columns: TableColumn[]): number {
  return columns.reduce((sum, column) => sum + widthOf(column), 0);
}

function placesOf(categories: string[]): Map<string, number> {
  return new Map(categories.map((each, place) => [keyOf(each), place]));
}

/** Sets a cell's features, which start as zeros: the mean of a number, and none of the categories. */
type Writer = (features: Float32Array, at: number, cell: Cell, row: number) => void;

/** The mark of a missing cell comes first, so that new categories can go last. */
function writerFor(column: Exclude<TableColumn, { type: 'ignore' }>, table: Table): Writer {
  const mark = Number(column.hasMissing);
  if (column.type === 'category') {
    const places = placesOf(column.categories);
    return (features, at, cell) => {
      if (cell === undefined) features[at] = mark;
      const place = cell === undefined ? undefined : places.get(keyOf(cell));
      if (place !== undefined) features[at + mark + place] = 1;
    };
  }
  return (features, at, cell, row) => {
    const value = table.quantity(cell, row, column);
    if (value === undefined) features[at] = mark;
    else features[at + mark] = Math.max(-FARTHEST, Math.min(FARTHEST, (value - column.mean) / column.deviation));
  };
}

/** The features of `rows`, which are indices into the table, end to end. */
export async function encodeFeatures(
  table: Table,
  rows: readonly number[],
  columns: TableColumn[],
  slices: Slices,
): Promise<Float32Array<ArrayBuffer>> {
  const width = featureWidth(columns);
  const features = new Float32Array(rows.length * width);
  let offset = 0;
  for (const column of columns) {
    if (column.type === 'ignore') continue;
    const cells = table.column(column.name);
    const write = writerFor(column, table);
    await slices.each(rows, 1, (row, index) => write(features, index * width + offset, cells?.[row], row));
    offset += widthOf(column);
  }
  return features;
}

/** The rows that have a target, and for each its label or its number. */
export async function readTargets(
  table: Table,
  name: string,
  target: TableTarget,
  slices: Slices,
): Promise<{ rows: number[]; targets: (string | number)[] }> {
  const places = placesOf(target.task === 'classification' ? target.labels : []);
  function encode(cell: Cell, row: number): string | number | undefined {
    if (target.task === 'regression') return table.quantity(cell, row, { name, type: 'number' });
    if (cell === undefined) return undefined;
    const place = places.get(keyOf(cell));
    if (place !== undefined) return target.labels[place];
    throw invalid(
      `${table.blame(row, name, cell)}, which is not one of the labels learned: ${quoteAll(target.labels)}.`,
    );
  }

  const encoded = { rows: [] as number[], targets: [] as (string | number)[] };
  await slices.each(targetCells(table, name), 1, (cell, row) => {
    const value = encode(cell, row);
    if (value === undefined) return;
    encoded.rows.push(row);
    encoded.targets.push(value);
  });
  if (encoded.rows.length === 0) throw invalid(`No row has a value for the target ${describe(name)}.`);
  return encoded;
}
