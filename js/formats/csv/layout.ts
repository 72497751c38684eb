// Which lines of a file are rows, and what their columns are called.

import { describe } from '../../base/errors.js';
import { badFile } from './decode.js';
import { splitHeader } from './header.js';
import { aboveNotes, startsWithUnits } from './notes.js';
import { cellsAt, isWord, SAMPLE_ROWS } from './shape.js';
import type { Slices } from './slices.js';
import { commonest, type Line } from './split.js';
import { freeRows } from './stray-quotes.js';
import { withoutSummaries } from './summaries.js';

export interface Layout {
  columns: { name: string; place: number }[];
  body: Line[];
}

interface LayoutOptions {
  delimiter: string;
  headerRow?: number;
  columns?: string[];
}

function raggedRow({ number, cells }: Line, names: string[]): Error {
  const has = `Row ${number} has ${cells.length} ${cells.length === 1 ? 'cell' : 'cells'}, but the header has ${names.length}`;
  return badFile(
    cells.length < names.length
      ? `${has}, so column ${describe(names[cells.length] || cells.length + 1)} has none. Add the missing cells, or delete the row.`
      : `${has}, so column ${names.length + 1} has no name. Put quotes around any cell with a separator in it.`,
  );
}

/** R gives each row a name, and that column none. An unquoted decimal comma makes a cell too many as well. */
function hasRowNames(header: string[], sample: Line[], start: string, delimiter: string): boolean {
  const rows = sample.filter(({ cells }) => cells.length === header.length + 1);
  const names = cellsAt(rows, 0);
  if (rows.length <= sample.length / 2 || !cellsAt(rows, header.length).some(Boolean)) return false;
  if (new Set(names).size < names.length) return false;
  if (start.includes(`\n"${names[0]}"${delimiter}`) && start.includes(`"${header[0]}"`)) return true;
  return delimiter !== ',' && (names.every((name, at) => name === String(at + 1)) || names.every(isWord));
}

/** A name that comes again is numbered, as in "x" and "x 2". */
function nameColumns(names: string[], isUsed: boolean[]): Layout['columns'] {
  const taken = new Set(names);
  const counts = new Map<string, number>();
  return names.flatMap((given, place) => {
    if (!isUsed[place]) return [];
    const stem = given || `column ${place + 1}`;
    let count = (counts.get(stem) ?? 0) + 1;
    while (count > 1 && taken.has(`${stem} ${count}`)) count++;
    counts.set(stem, count);
    return [{ name: count > 1 ? `${stem} ${count}` : stem, place }];
  });
}

/** `start` is the beginning of the file's text. */
export async function layOut(lines: Line[], start: string, options: LayoutOptions, slices: Slices): Promise<Layout> {
  const { delimiter } = options;
  const { header, below } = splitHeader(lines, options.headerRow);
  const sample = below.slice(0, SAMPLE_ROWS);
  const given = options.columns ?? header;
  const names = hasRowNames(given, sample, start, delimiter) ? ['', ...given] : given;
  const freed = await freeRows(below, names.length, delimiter, slices);
  const rows = aboveNotes(freed, names.length).slice(Number(startsWithUnits(freed)));

  // A separator at the end of the header alone, or of every row, is harmless. In one row it may have shifted cells.
  const named = names.map(Boolean).lastIndexOf(true) + 1;
  const [usual = 0] = commonest(rows.slice(0, SAMPLE_ROWS).map(({ cells }) => cells.length));
  const widths = [names.length, Math.max(usual, named)];

  const isUsed = names.map(Boolean);
  const body: Line[] = [];
  await slices.each(rows, names.length, (line) => {
    const { cells } = line;
    // Files that were joined repeat their header.
    if (header.some(Boolean) && header.every((name, place) => name === (cells[place] ?? ''))) return;
    if (!widths.includes(cells.length) || cells.slice(names.length).some(Boolean)) throw raggedRow(line, names);
    cells.forEach((cell, place) => cell && (isUsed[place] = true));
    body.push(line);
  });
  return { columns: nameColumns(names, isUsed), body: await withoutSummaries(body, slices) };
}
