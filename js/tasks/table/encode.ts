// Turns rows into numbers, with what was learned of their columns.

import { describe, invalid, quoteAll } from '../../base/errors.js';
import type { Slices } from '../../formats/csv/slices.js';
import { Categories } from './categories.js';
import type { Column } from './column.js';
import { targetColumn } from './learn-target.js';
import type { TableTarget, TableColumn } from './schema.js';
import type { Table } from './table.js';

/** In deviations. One wild cell must not drown the other columns. */
export const FARTHEST = 10;

export function widthOf(column: TableColumn): number {
  if (column.type === 'ignore') return 0;
  const width = column.type === 'category' ? column.categories.length : 1 + (column.codes?.length ?? 0);
  return width + Number(column.hasMissing);
}

export function featureWidth(columns: TableColumn[]): number {
  return columns.reduce((sum, column) => sum + widthOf(column), 0);
}

/** Sets a cell's features, which start as zeros: the mean of a number, and none of the categories. */
type Writer = (features: Float32Array, at: number, row: number) => void;

/** The mark of a missing cell comes first, so that new categories can go last. */
function writerFor(column: Exclude<TableColumn, { type: 'ignore' }>, given: Column | undefined): Writer {
  const mark = Number(column.hasMissing);
  if (!given) return (features, at) => void (features[at] = mark);
  if (column.type === 'category') {
    const categories = new Categories(column.categories);
    return (features, at, row) => {
      const cell = categories.cellOf(given, row);
      if (cell === undefined) features[at] = mark;
      const place = cell === undefined ? undefined : categories.placeOf(cell);
      if (place !== undefined) features[at + mark + place] = 1;
    };
  }
  const codes = new Categories(column.codes ?? []);
  return (features, at, row) => {
    const value = given.quantity(row, column, column.codes !== undefined);
    if (typeof value === 'number') {
      features[at + mark] = Math.max(-FARTHEST, Math.min(FARTHEST, (value - column.mean) / column.deviation));
      return;
    }
    features[at] = mark;
    const place = value === undefined ? undefined : codes.placeOf(value);
    if (place !== undefined) features[at + mark + 1 + place] = 1;
  };
}

/** Gives the features of some rows, which are indices into the table, end to end. */
export function featureEncoder(table: Table, columns: TableColumn[]) {
  const width = featureWidth(columns);
  const used = columns.filter((column) => column.type !== 'ignore');
  const writers = used.map((column) => writerFor(column, table.column(column.name)));
  return async (rows: readonly number[], slices: Slices): Promise<Float32Array<ArrayBuffer>> => {
    const features = new Float32Array(rows.length * width);
    let offset = 0;
    for (const [place, write] of writers.entries()) {
      await slices.each(rows, 1, (row, index) => write(features, index * width + offset, row));
      offset += widthOf(used[place]);
    }
    return features;
  };
}

export interface Targets {
  rows: number[];
  targets: (string | number)[];
}

/** The rows that have a target, and for each its label or its number. */
export async function readTargets(table: Table, name: string, target: TableTarget, slices: Slices): Promise<Targets> {
  const column = targetColumn(table, name);
  const labels = new Categories(target.task === 'classification' ? target.labels : []);
  function encode(row: number): string | number | undefined {
    if (target.task === 'regression') return column.quantity(row, { type: 'number', notation: target.notation });
    const cell = labels.cellOf(column, row);
    if (cell === undefined) return undefined;
    const place = labels.placeOf(cell);
    if (place !== undefined) return target.labels[place];
    throw column.fault(row, `which is not one of the labels learned: ${quoteAll(target.labels)}.`);
  }

  const encoded: Targets = { rows: [], targets: [] };
  await slices.each(column.cells, 1, (_, row) => {
    const value = encode(row);
    if (value === undefined) return;
    encoded.rows.push(row);
    encoded.targets.push(value);
  });
  if (encoded.rows.length === 0) throw invalid(`No row has a value for the target ${describe(name)}.`);
  return encoded;
}
