// A file that never quotes its cells may have an inch mark or a ditto. Two of them look like one cell of many lines.

import { cellsAt, figurePlaces, isWord, SAMPLE_ROWS } from './shape.js';
import type { Slices } from './slices.js';
import { tidy, type Line } from './split.js';

/** The rows that a line would be, were the quotes around its line ends only text. */
function unquoted(raw: string[], delimiter: string): string[][] {
  const rows: string[][] = [[]];
  for (const cell of raw) {
    const [first, ...others] = cell.includes('\n') ? `"${cell}"`.split('\n') : [];
    if (first === undefined) rows[rows.length - 1].push(cell);
    else for (const each of first.split(delimiter)) rows[rows.length - 1].push(each);
    for (const text of others) if (text.trim()) rows.push(text.split(delimiter));
  }
  return rows;
}

/** Gives back the rows that stray quotes swallowed, where each is as wide as the table and fits its columns. */
export async function freeRows(lines: Line[], width: number, delimiter: string, slices: Slices): Promise<Line[]> {
  const sample = lines.slice(0, SAMPLE_ROWS).filter(({ raw }) => !raw);
  const figures = figurePlaces(width, sample);
  const seen = Array.from({ length: width }, (_, place) => new Set(cellsAt(sample, place).filter(Boolean)));

  function areRows(rows: string[][]): boolean {
    if (width < 2 || rows.length < 2 || rows.some(({ length }) => length !== width)) return false;
    if (rows.some((cells) => figures.some((place) => isWord(tidy(cells[place]))))) return false;
    // Lines of prose may each have a comma, but seldom a tab, a figure or a label in the right place.
    const hasLabel = (cells: string[]): boolean => cells.some((cell, place) => seen[place].has(cell));
    return delimiter === '\t' || figures.length > 0 || rows.every(hasLabel);
  }

  const freed: Line[] = [];
  await slices.each(lines, 1, (line) => {
    const rows = line.raw && unquoted(line.raw, delimiter);
    const number = line.number;
    if (!rows || !areRows(rows)) freed.push(line);
    else for (const cells of rows) freed.push({ number, cells: cells.map(tidy) });
  });
  return freed;
}
