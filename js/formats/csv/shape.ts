// What the lines of a file look like, before their cells are read.

import { isMissing, isPlaceholder } from './cells.js';
import { readDay } from './dates.js';
import { readAmount } from './numbers.js';
import type { Line } from './split.js';

/** Enough to know a column by. */
export const SAMPLE_ROWS = 50;

export const filled = ({ cells }: Line): number => cells.filter(Boolean).length;
export const isFigure = (cell: string): boolean => (readAmount(cell) ?? readDay(cell)) !== undefined;
export const isWord = (cell: string): boolean => !isMissing(cell) && !isPlaceholder(cell) && !isFigure(cell);
export const isSentence = (cell: string): boolean => /\S\s+\S+\s+\S/.test(cell.slice(0, 100));

export function cellsAt(lines: Line[], place: number): string[] {
  return lines.map(({ cells }) => cells[place] ?? '');
}

/** The places of the columns that hold mostly numbers or dates. */
export function figurePlaces(width: number, lines: Line[]): number[] {
  return Array.from({ length: width }, (_, place) => place).filter((place) => {
    const cells = cellsAt(lines, place);
    return cells.filter(isFigure).length > cells.filter(isWord).length;
  });
}
