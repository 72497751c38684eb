// Finds the header among the titles and notes at the top of a file, or finds that there is none.

import { describe, invalid } from '../../base/errors.js';
import { readDay } from './dates.js';
import { badFile } from './decode.js';
import { cellsAt, figurePlaces, filled, isFigure, isSentence, isWord, SAMPLE_ROWS } from './shape.js';
import type { Line } from './split.js';

/** Enough for one of some hundred labels to come again. */
const LABEL_ROWS = 2000;

const USUAL_NAME = /^(id|name|text|title|message|sentence|label|category|class|type)$/i;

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
    const places = figurePlaces(next.cells.length, sample.slice(at + 2));
    if (!isWide(line) && places.length === 0) {
      throw badFile(`Row ${line.number} names few columns, so the header may be row ${next.number}. Pass "headerRow".`);
    }
    const namesFigures = places.filter((place) => isWord(next.cells[place])).length > places.length / 2;
    if (!namesFigures || !(isApart || variety(next) > variety(line))) break;
  }
  return sample[at];
}

/** Such as the wavelengths over a table of spectra. */
function countsUp(cells: string[]): boolean {
  return cells.length > 3 && cells.every((cell, at) => at === 0 || Number(cell) > Number(cells[at - 1]));
}

/** Whether a word heads a column that it would not belong in: one of sentences, or of a few other labels. */
function isUnlike(cell: string, others: string[]): boolean {
  if (USUAL_NAME.test(cell)) return true;
  if (!/\s/.test(cell) && others.filter(isSentence).length > 0.8 * others.length) return true;
  return others.length >= 4 * new Set(others).size && !others.includes(cell);
}

/** Whether what would be the header is a row like the others. */
function isData(line: Line, below: Line[], above: Line | undefined): boolean {
  const { cells } = line;
  // Files that were joined repeat their header.
  const rows = below.filter((row) => cells.some((cell, place) => cell !== row.cells[place]));
  const places = figurePlaces(cells.length, rows.slice(0, SAMPLE_ROWS));
  const figures = places.map((place) => cells[place]).filter(isFigure);
  if (places.some((place) => isWord(cells[place])) || areNames(figures)) return false;

  const words = [...cells.keys()].filter((place) => !places.includes(place) && cells[place]);
  const isNamed = words.some((place) => isUnlike(cells[place], cellsAt(rows, place)));
  if (figures.length === 0) return !isNamed && words.some((place) => cellsAt(rows, place).includes(cells[place]));
  const rise = (row: Line): boolean => countsUp(places.map((place) => row.cells[place]));
  // What passed for a title just above may be the header of rows with decimal commas.
  const isUnderName = above?.number === line.number - 1;
  if (!isNamed && !isUnderName && (!rise(line) || rows.some(rise))) return true;
  throw badFile(
    `Row ${line.number}, column ${cells.indexOf(figures[0]) + 1} has ${describe(figures[0])} where a ` +
      `column's name should be. Pass headerRow: 0 if the file has no header, or else the header's row number.`,
  );
}

/** The names, which are blank if the file has none, and the lines under them. */
export function splitHeader(lines: Line[], headerRow: number | undefined): { header: string[]; below: Line[] } {
  const from = (at: number) => ({ header: lines[at].cells.map(() => ''), below: lines.slice(at) });
  const under = (at: number) => ({ header: lines[at].cells, below: lines.slice(at + 1) });
  if (headerRow === 0) return from(0);
  if (headerRow === undefined) {
    const at = lines.indexOf(findHeader(lines.slice(0, SAMPLE_ROWS)));
    return isData(lines[at], lines.slice(at + 1, LABEL_ROWS), lines[at - 1]) ? from(at) : under(at);
  }
  const at = lines.findIndex(({ number }) => number === headerRow);
  if (at < 0) throw invalid(`headerRow of readCsv is ${headerRow}, but that row is blank or past the end.`);
  return under(at);
}
