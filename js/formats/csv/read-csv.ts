import { throwIfAborted } from '../../base/async.js';
import { describe, invalid, quoteAll } from '../../base/errors.js';
import { arrayOf, integerFrom, oneOf, readOptions, rule, signal, text, type Options } from '../../base/options.js';
import { onProgress, type Progress } from '../../base/progress.js';
import { findName, isExportedNull, isMissing } from './cells.js';
import { badFile, decode } from './decode.js';
import { layOut, type Layout } from './layout.js';
import { withOrigin, type FileColumn } from './origin.js';
import { Slices } from './slices.js';
import { guessDelimiter, splitLines } from './split.js';
import { Survey } from './survey.js';

/** None is needed unless an error asks for it. */
export interface CsvOptions {
  delimiter?: string;
  decimal?: '.' | ',';
  /** Whether 01/02/2024 is in February or in January. */
  dateOrder?: 'dmy' | 'mdy';
  /** For bytes that are not UTF-8, UTF-16 or Windows-1252. */
  encoding?: string;
  /** From 1, or 0 if there is no header. */
  headerRow?: number;
  /** Names to use in place of the header's. */
  columns?: readonly string[];
  /** Columns to leave as text. */
  text?: readonly string[];
  /** What marks a missing cell besides a blank, in place of `NA`, `?` and the like. */
  missing?: readonly string[];
  /** `'text'` leaves a column that can be read in two ways as text, and names it in `doubts`. It is refused by default. */
  ambiguous?: 'refuse' | 'text';
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => unknown;
}

export interface Csv {
  /** Missing cells are `null`, and dates are text in ISO 8601. */
  rows: Record<string, number | string | null>[];
  columns: string[];
  /** Present if columns can be read in two ways, and were left as text. For each it says what would settle it. */
  doubts?: Record<string, string>;
}

const RULES = {
  delimiter: rule<string>('one character', (value) => typeof value === 'string' && /^[^"\r\n]$/.test(value)),
  decimal: oneOf('.', ','),
  dateOrder: oneOf('dmy', 'mdy'),
  encoding: text,
  headerRow: integerFrom(0),
  columns: arrayOf(text),
  text: arrayOf(text),
  missing: arrayOf(text),
  ambiguous: oneOf('refuse', 'text'),
  signal,
  onProgress,
};

type Settings = Options<typeof RULES> & { delimiter: string };

/** Decides from the whole of each column what its cells mean. */
async function surveyColumns({ columns, body }: Layout, settings: Settings, slices: Slices) {
  const names = columns.map(({ name }) => name);
  const asText = (settings.text ?? []).map((wanted) => {
    const name = findName(names, wanted);
    if (name !== undefined) return name;
    throw invalid(`text of readCsv has ${describe(wanted)}, but the columns are ${quoteAll(names)}.`);
  });
  const marks = settings.missing && new Set(['', ...settings.missing]);
  const isAbsent = (cell: string): boolean => marks?.has(cell) ?? (isMissing(cell) || isExportedNull(cell));

  const surveys = names.map((name) => new Survey(name, asText.includes(name)));
  await slices.each(body, columns.length, ({ cells, number }) => {
    columns.forEach(({ place }, index) => {
      const cell = cells[place] ?? '';
      if (!isAbsent(cell)) surveys[index].add(cell, number);
    });
  });
  const context = Survey.contextOf(surveys, settings.delimiter);
  return new Map<string, FileColumn>(
    columns.map(({ name, place }, index) => {
      const reading = surveys[index].reading(settings, context);
      return [name, { ...reading, place, read: (cell) => (isAbsent(cell) ? null : reading.read(cell)) }];
    }),
  );
}

async function readRows(layout: Layout, settings: Settings, slices: Slices): Promise<Csv> {
  const columns = await surveyColumns(layout, settings, slices);
  const entries = [...columns];
  const doubts = entries.flatMap(([name, { doubt }]) => (doubt ? [[name, doubt] as const] : []));
  if (doubts.length > 0 && settings.ambiguous !== 'text') throw badFile(doubts[0][1]);
  const rows: Csv['rows'] = [];
  await slices.each(layout.body, columns.size, ({ cells }) => {
    // Unlike assignment, fromEntries makes "__proto__" a key like any other.
    const row = Object.fromEntries(entries.map(([name, column]) => [name, column.read(cells[column.place] ?? '')]));
    rows.push(withOrigin(row, { cells, columns }));
  });
  return { rows, columns: [...columns.keys()], ...(doubts.length > 0 && { doubts: Object.fromEntries(doubts) }) };
}

/** Reads a table as people save it. Where it can be read in two ways, the error names the cell and the option. */
export async function readCsv(file: Blob | ArrayBuffer | Uint8Array | string, options?: CsvOptions): Promise<Csv> {
  const given = readOptions(options, RULES, 'readCsv');
  throwIfAborted(given.signal);
  const slices = new Slices(given.signal);
  const pieces = await decode(file, given.encoding, slices);
  const settings = { ...given, delimiter: given.delimiter ?? guessDelimiter(pieces[0] ?? '') };
  const report = (done: number): unknown => given.onProgress?.({ phase: 'read', done, total: pieces.length });
  const lines = await splitLines(pieces, settings.delimiter, slices, report);
  if (lines.length === 0) throw badFile('The file is empty. Save the table again.');

  const layout = await layOut(lines, pieces[0], settings, slices);
  const columns = layout.columns.map(({ name }) => name);
  if (layout.body.length === 0) {
    const hint = typeof file === 'string' ? 'A string must be the text itself, and not its address' : 'Save it again';
    throw badFile(`The file has the header ${quoteAll(columns)}, but no rows. ${hint}.`);
  }
  return readRows(layout, settings, slices);
}
