// A row remembers the text that it was read from. So a model can read a later file as it read the first, and knows
// that a 500 was "500 g".

import type { Notation } from './notation.js';

export type CsvValue = number | string | null;

/** What `readCsv` made of a column. */
export interface FileColumn {
  place: number;
  notation: Notation;
  /** The column can be read in two ways, and so was left as text. This names the cell, and what would settle it. */
  doubt?: string;
  read(cell: string): CsvValue;
}

interface Origin {
  cells: string[];
  columns: Map<string, FileColumn>;
}

const ORIGIN = Symbol.for('wasmtrain.origin');

/** It is not enumerable, so the row stays plain data. */
export function withOrigin<Row extends object>(row: Row, origin: Origin): Row {
  return Object.defineProperty(row, ORIGIN, { value: origin });
}

/** Undefined unless `value` is still what `readCsv` put in that row. */
export function originOf(row: object, name: string, value: unknown): { text: string; column: FileColumn } | undefined {
  const origin = (row as { [ORIGIN]?: Origin })[ORIGIN];
  const column = origin?.columns.get(name);
  if (!origin || !column) return undefined;
  const text = origin.cells[column.place] ?? '';
  return text === String(value) || column.read(text) === value ? { text, column } : undefined;
}
