import { distinctValues, type Sheet } from '../shell/csv-box.js';

export type Row = Sheet['rows'][number];

/** A table, and what to predict of it. */
export interface Problem {
  sheet: Sheet;
  target: string;
  kind: 'classification' | 'regression';
}

/** Numbers that take no more values than this are more likely grades or codes than amounts. */
const MOST_NUMBERED_LABELS = 10;

export function holdsNumbers({ rows }: Sheet, column: string): boolean {
  return rows.every((row) => typeof row[column] !== 'string');
}

/** By default it is about the last column. */
export function guessProblem(sheet: Sheet, target = sheet.columns[sheet.columns.length - 1]): Problem {
  const isAmount = holdsNumbers(sheet, target) && distinctValues(sheet, target) > MOST_NUMBERED_LABELS;
  return { sheet, target, kind: isAmount ? 'regression' : 'classification' };
}

export function rowsWithTarget({ sheet, target }: Problem): Row[] {
  return sheet.rows.filter((row) => row[target] !== null);
}

/** Those that can be read in two ways. They are left out until the user has chosen one. */
export function doubtfulColumns({ doubts = {} }: Sheet): string[] {
  return Object.keys(doubts);
}

export function inputColumns({ sheet, target }: Problem): string[] {
  return sheet.columns.filter((column) => column !== target && !doubtfulColumns(sheet).includes(column));
}
