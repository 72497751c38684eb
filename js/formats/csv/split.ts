// From text to rows of cells.

import Papa from 'papaparse';
import { badFile } from './decode.js';
import type { Slices } from './slices.js';

/** A row that is not blank. Its number is the one that a spreadsheet shows. */
export interface Line {
  number: number;
  cells: string[];
  /** The cells before they were tidied, if one has a line end in it. */
  raw?: string[];
}

/** A tie goes to the earlier one, since commas also stand in numbers and sentences. */
const DELIMITERS = ['\t', ';', '|', ','];

const BLANK_OR_RULE = /^[-=`]*$/;

/** Papa Parse takes one kind of line end, and a quote only at the very start of a cell. */
function parse(given: string, delimiter: string, isWhole: boolean) {
  const cellStart = `^|[\\n\\u{${delimiter.charCodeAt(0).toString(16)}}]`;
  const quotedCell = new RegExp(`(${cellStart}) *((?:"[^"]*"?)+)`, 'gu');
  // A last carriage return may be half of a line end.
  const lines = isWhole ? `${given}\n`.replace(/\r\n?/g, '\n') : given.replace(/\r\n|\r(?!$)/g, '\n');
  const text = lines.replace(quotedCell, '$1$2');
  const { data, errors, meta } = new Papa.Parser({ delimiter, newline: '\n' }).parse(text, 0, !isWhole);
  const fault = errors.find(({ row }) => row < data.length);
  return { data, fault: fault && { ...fault, before: text.slice(0, fault.index - 1) }, rest: text.slice(meta.cursor) };
}

/** The commonest of `values` and its count. A tie goes to the first. */
export function commonest<T>(values: readonly T[]): [value: T | undefined, count: number] {
  const counts = new Map<T | undefined, number>([[undefined, 0]]);
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].reduce((best, each) => (each[1] > best[1] ? each : best));
}

/** The one that gives most rows the same number of cells. */
export function guessDelimiter(sample: string): string {
  const scores = DELIMITERS.map((delimiter) => {
    const widths = parse(sample, delimiter, true).data.map((cells) => cells.length);
    return commonest(widths.filter((width) => width > 1))[1];
  });
  const best = Math.max(...scores);
  return best > 0 ? DELIMITERS[scores.indexOf(best)] : ',';
}

export function tidy(cell: string): string {
  // Fixed-width exports pad with zero bytes, and macOS stores accents apart from their letters.
  return (/[^ -~]/.test(cell) ? cell.replaceAll('\0', '').normalize() : cell).trim();
}

export async function splitLines(
  pieces: string[],
  delimiter: string,
  slices: Slices,
  report: (piecesDone: number) => void,
): Promise<Line[]> {
  const lines: Line[] = [];
  let text = '';
  let leftOver = 0;
  let rowsBefore = 0;
  for (const [index, piece] of pieces.entries()) {
    text += piece;
    const isLast = index === pieces.length - 1;
    // An unfinished row is parsed again only once it has doubled, which keeps the work linear.
    if (!isLast && text.length < 2 * leftOver) continue;

    const { data, fault, rest } = parse(text, delimiter, isLast);
    if (fault) {
      const column = parse(fault.before, delimiter, true).data[fault.row].length;
      const cause = fault.code === 'MissingQuotes' ? 'is never closed' : 'is not closed at the end of the cell';
      throw badFile(
        `Row ${rowsBefore + fault.row + 1}, column ${column} opens a quote that ${cause}. ` +
          `Put the whole cell in quotes, and double any quote inside it.`,
      );
    }
    await slices.each(data, data[0]?.length, (raw) => {
      const line: Line = { number: ++rowsBefore, cells: raw.map(tidy) };
      if (raw.some((cell) => cell.includes('\n'))) line.raw = raw;
      if (!line.cells.every((cell) => BLANK_OR_RULE.test(cell))) lines.push(line);
    });
    text = rest;
    leftOver = rest.length;
    report(index + 1);
    await slices.pause();
  }
  return lines;
}
