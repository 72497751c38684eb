// Lines that are about the data: units above it, and sources, footnotes and counts of rows under it.

import { isCurrency } from './currencies.js';
import { cellsAt, figurePlaces, filled, isFigure, isSentence, isWord, SAMPLE_ROWS } from './shape.js';
import type { Line } from './split.js';
import { isMeasure } from './units.js';

const MOST_NOTES = 50;

/** Such as "Source: survey", "* estimated" and "(3 rows)". */
const OPENING = /^([\p{L} ]{2,30}[:：]( |$|\P{ASCII})|[*#©†([])/u;

/** Whether the first line has units over columns of figures, as in "kg,cm", and no figure of its own. */
export function startsWithUnits(lines: Line[]): boolean {
  if (lines.length < 3 || lines[0].cells.some(isFigure)) return false;
  const { cells } = lines[0];
  const figures = figurePlaces(cells.length, lines.slice(1, SAMPLE_ROWS));
  const units = figures.map((place) => cells[place].replace(/^[([]|[)\]]$/g, '')).filter(isWord);
  return (
    units.length >= cells.filter(isWord).length - Number(units.length > 1) &&
    units.some((unit) => unit === '%' || isMeasure(unit) || isCurrency(unit))
  );
}

/** The lines above any notes. A row that was cut short is no note, and is refused later. */
export function aboveNotes(lines: Line[], width: number): Line[] {
  const sample = lines.slice(0, Math.min(SAMPLE_ROWS, Math.ceil(lines.length / 2)));
  const figures = figurePlaces(width, sample);
  const firsts = cellsAt(sample, 0);
  const hasOpenings = firsts.some((cell) => OPENING.test(cell));
  const areFull = sample.every((line) => filled(line) > 1);
  const hasSentences = firsts.some(isSentence);

  const isApart = (at: number): boolean => lines[at].number > lines[at - 1].number + 1;
  const isNarrow = (line: Line): boolean => line.cells.length !== width || (areFull && filled(line) === 1);
  const isMisfit = (line: Line): boolean => isNarrow(line) || figures.some((place) => isWord(line.cells[place] ?? ''));

  function startsNotes(at: number): boolean {
    const [first] = lines[at].cells;
    if (OPENING.test(first) && !hasOpenings) return true;
    if (!isWord(first) || !isNarrow(lines[at])) return false;
    if (isApart(at) || (isSentence(first) && !hasSentences)) return true;
    return figures.includes(0) && filled(lines[at]) === 1;
  }

  let end = lines.length;
  for (let at = lines.length - 1; at > 0 && at >= lines.length - MOST_NOTES; at--) {
    const isCaption = OPENING.test(lines[at].cells[0]) && (isApart(at) || lines[at].cells[0].endsWith(':'));
    if (!isMisfit(lines[at]) && !(isCaption && filled(lines[at]) < width)) break;
    if (startsNotes(at)) end = at;
  }
  return lines.slice(0, end);
}
