// Values that come from a formula. Neither training nor a usual initialization gives them.

import type { Constant } from './values/constant.js';
import { range } from './values/size.js';

/** BERT's first code added this to the scores of padding. Its exponential is 0 in float32. */
export const HIDDEN = -10000;

const TOLERANCE = 1e-3;

/** A tensor as rows along its last axis. */
interface Table {
  rows: number;
  width: number;
  at(row: number, column: number): number;
}

function everyCell({ rows, width }: Table, holds: (row: number, column: number) => boolean): boolean {
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < width; column++) if (!holds(row, column)) return false;
  }
  return true;
}

const sum = (count: number, term: (index: number) => number): number =>
  range(count).reduce((total, index) => total + term(index), 0);

function isMask(table: Table): boolean {
  const hides = !everyCell(table, (row, column) => table.at(row, column) > HIDDEN);
  return hides || everyCell(table, (row, column) => table.at(row, column) === 0 || table.at(row, column) === 1);
}

/** Each matrix is constant along its diagonals, as ALiBi's are. */
function goesByDistance(table: Table): boolean {
  const { rows, width, at } = table;
  const repeats = (row: number, column: number) =>
    row % width === 0 || column === 0 || at(row, column) === at(row - 1, column - 1);
  return width > 2 && rows % width === 0 && everyCell(table, repeats);
}

/** A sine beside each cosine makes the squares of a row add up to half its width. Padding has a row of zeros. */
function pairsSines({ rows, width, at }: Table): boolean {
  const isPaired = (row: number): boolean => {
    const squares = sum(width, (column) => at(row, column) ** 2);
    return squares === 0 || Math.abs((2 * squares) / width - 1) < TOLERANCE;
  };
  return rows > 2 && width > 2 && range(rows).every(isPaired);
}

/** Each column is a wave of its own frequency w, as in rotary tables: x[n - 1] + x[n + 1] = 2 cos(w) x[n]. */
function holdsWaves({ rows, width, at }: Table): boolean {
  if (rows < 5) return false;
  let lowest = Infinity;
  let highest = -Infinity;
  for (let column = 0; column < width; column++) {
    const middle = (step: number) => at(step + 1, column);
    const sides = (step: number) => at(step, column) + at(step + 2, column);
    const power = sum(rows - 2, (step) => middle(step) ** 2);
    const factor = sum(rows - 2, (step) => middle(step) * sides(step)) / power;
    if (!(sum(rows - 2, (step) => (sides(step) - factor * middle(step)) ** 2) <= TOLERANCE ** 2 * power)) return false;
    lowest = Math.min(lowest, factor);
    highest = Math.max(highest, factor);
  }
  return highest - lowest > 0.1;
}

/** One that is all zeros or all ones is how a parameter starts. */
export function isFixedTable({ shape, values, uniform }: Constant): boolean {
  if (uniform !== undefined) return false;
  const width = shape[shape.length - 1];
  const table: Table = {
    rows: values.length / width,
    width,
    at: (row, column) => values[row * width + column] as number,
  };
  return [isMask, goesByDistance, pairsSines, holdsWaves].some((test) => test(table));
}
