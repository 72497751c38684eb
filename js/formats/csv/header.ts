// Finds the header among the titles and notes at the top of a file, and checks the rows against it.

import { describe, invalid } from '../../base/errors.js';
import { isMissing, isPlaceholder } from './cells.js';
import { readDay } from './dates.js';
import { badFile } from './decode.js';
import { readAmount } from './numbers.js';
import type { Slices } from './slices.js';
import { commonest, type Line } from './split.js';

export interface Layout {
  columns: { name: string; place: number }[];
  body: Line[];
}

const SAMPLE_ROWS = 50;

const filled = ({ cells }: Line): number => cells.filter(Boolean).length;
const isFigure = (cell: string): boolean => (readAmount(cell) ?? readDay(cell)) !== undefined;
const isWord = (cell: string): boolean => !isMissing(cell) && !isPlaceholder(cell) && !isFigure(cell);

/** The places of the columns that hold mostly numbers or dates. */
function figurePlaces(header: Line, below: Line[]): number[] {
  return [...header.cells.keys()].filter((place) => {
    const cells = below.map((line) => line.cells[place] ?? '');
    return cells.filter(isFigure).length > cells.filter(isWord).length;
  });
}

/** Numbers can be names too: years, dates, or the 0, 1, 2 that pandas writes. */
function areNames(cells: string[]): boolean {
  const isSeries = (cell: string, at: number): boolean =>
    cell === String(at) || ((/^(19|20)\d\d$/.test(cell) || readDay(cell) !== undefined) && cell !== cells[at - 1]);
  return cells.length > 1 && cells.every(isSeries);
}

/** Such as "Exported:", with a date beside it. */
const isNote = ({ cells }: Line): boolean => cells[0].endsWith(':') && cells.length > 1 && !cells[1].endsWith(':');

/** Passes over titles, notes and the names of groups of columns. */
function findHeader(sample: Line[]): Line {
  const fullest = Math.max(...sample.map(filled));
  // The column of an index often has no name.
  const isWide = (line: Line): boolean => filled(line) + Number(line.cells[0] === '') > fullest / 2;
  const variety = ({ cells }: Line): number => new Set(cells.filter(Boolean)).size;

  const first = sample.findIndex((line) => (isWide(line) || filled(line) > 1) && !isNote(line));
let at = Math.max(first, 0);
  for (; at + 2 < sample.length; at++) {
    const line = sample[at];
    const next = sample[at + 1];
    const isApart = next.number > line.number + 1;
    if (!isWide(line) && (isApart || !isWide(next) || isNote(line))) continue;
    const places = figurePlaces(next, sample.slice(at + 2));
    if (!isWide(line) && places.length === 0) {
      throw badFile(`Row ${line.number} names few columns, so the header may be row ${next.number}. Pass "headerRow".`);
    }
    const namesFigures = places.filter((place) => isWord(next.cells[place])).length > places.length / 2;
    if (!namesFigures || !(isApart || variety(next) > variety(line))) break;
  }
  return sample[at];
}

function refuseFigures(header: Line, below: Line[]): void {
  const names = figurePlaces(header, below).map((place) => header.cells[place]);
  const figures = names.filter(isFigure);
  if (figures.length === 0 || names.some(isWord) || areNames(figures)) return;
  throw badFile(
    `Row ${header.number}, column ${header.cells.indexOf(figures[0]) + 1} has ${describe(figures[0])} where a ` +
      `column's name should be. Pass headerRow: 0 if the file has no header, or else the header's row number.`,
  );
}

function chooseHeader(lines: Line[], headerRow: number | undefined): Line {
  if (headerRow === undefined) {
    const sample = lines.slice(0, SAMPLE_ROWS);
    const header = findHeader(sample);
    refuseFigures(header, sample.slice(sample.indexOf(header) + 1));
    return header;
  }
  if (headerRow === 0) return { number: 0, cells: lines[0].cells.map(() => '') };
  const header = lines.find(({ number }) => number === headerRow);
  if (!header) throw invalid(`headerRow of readCsv is ${headerRow}, but that row is blank or past the end.`);
  return header;
}

function raggedRow({ number, cells }: Line, names: string[]): Error {
  const has = `Row ${number} has ${cells.length} ${cells.length === 1 ? 'cell' : 'cells'}, but the header has ${names.length}`;
  return badFile(
    cells.length < names.length
      ? `${has}, so column ${describe(names[cells.length] || cells.length + 1)} has none. Add the missing cells, or delete the row.`
      : `${has}, so column ${names.length + 1} has no name. Put quotes around any cell with a separator in it.`,
  );
}

function refuseTwins(columns: Layout['columns'], header: Line): void {
  const places = new Map<string, number>();
  for (const { name, place } of columns) {
    const first = places.get(name);
    if (first !== undefined) {
      throw badFile(
        `Row ${header.number}, column ${place + 1} is named ${describe(name)}, as column ${first + 1} is. ` +
          `Rename one, or pass all the names as "columns".`,
      );
    }
    places.set(name, place);
  }
}

export async function layOut(
  lines: Line[],
  options: { headerRow?: number; columns?: string[] },
  slices: Slices,
): Promise<Layout> {
  const header = chooseHeader(lines, options.headerRow);
  const names = options.columns ?? header.cells;
  const below = lines.slice(lines.indexOf(header) + 1);

  // A separator at the end of the header alone, or of every row, is harmless. In one row it may have shifted cells.
  const named = names.map(Boolean).lastIndexOf(true) + 1;
  const [usual = 0] = commonest(below.slice(0, SAMPLE_ROWS).map(({ cells }) => cells.length));
  const widths = [names.length, Math.max(usual, named)];

  const isUsed = names.map(Boolean);
  const body: Line[] = [];
  await slices.each(below, names.length, (line) => {
    const { cells } = line;
    if (!widths.includes(cells.length) || cells.slice(names.length).some(Boolean)) throw raggedRow(line, names);
    // Files that were joined repeat their header.
    if (header.cells.every((name, place) => name === (cells[place] ?? ''))) return;
    cells.forEach((cell, place) => cell && (isUsed[place] = true));
    body.push(line);
  });

  const columns = names.flatMap((name, place) =>
    isUsed[place] ? [{ name: name || `column ${place + 1}`, place }] : [],
  );
  refuseTwins(columns, header);
  return { columns, body };
}
