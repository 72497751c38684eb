import { throwIfAborted } from '../../base/async.js';
import { describe, invalid, quoteAll } from '../../base/errors.js';
import { arrayOf, integerFrom, oneOf, readOptions, rule, signal, text, type Options } from '../../base/options.js';
import { onProgress, type Progress } from '../../base/progress.js';
import { findName, isMissing } from './cells.js';
import { badFile, decode } from './decode.js';
import { layOut, type Layout } from './header.js';
import { Slices } from './slices.js';
import { guessDelimiter, splitLines, type Line } from './split.js';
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
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => unknown;
}

export interface Csv {
  /** Missing cells are `null`, and dates are text in ISO 8601. */
  rows: Record<string, number | string | null>[];
  columns: string[];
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
  signal,
  onProgress,
};

type Settings = Options<typeof RULES> & { delimiter: string };
type RowReader = (line: Line) => Csv['rows'][number];

/** Decides from the whole of each column what its cells mean. */
async function rowReader({ columns, body }: Layout, settings: Settings, slices: Slices): Promise<RowReader> {
  const names = columns.map(({ name }) => name);
  const asText = (settings.text ?? []).map((wanted) => {
    const name = findName(names, wanted);
    if (name !== undefined) return name;
    throw invalid(`text of readCsv has ${describe(wanted)}, but the columns are ${quoteAll(names)}.`);
  });
  const marks = settings.missing && new Set(['', ...settings.missing]);
  const isAbsent = (cell: string): boolean => marks?.has(cell) ?? isMissing(cell);

  const surveys = names.map((name) => new Survey(name, asText.includes(name)));
  await slices.each(body, columns.length, ({ cells, number }) => {
    columns.forEach(({ place }, index) => {
      const cell = cells[place] ?? '';
      if (!isAbsent(cell)) surveys[index].add(cell, number);
    });
  });
  const usual = Survey.agreed(surveys, settings.delimiter);
  const readers = surveys.map((survey) => survey.reader(settings, usual));

  // Unlike assignment, fromEntries makes "__proto__" a key like any other.
  return ({ cells }) =>
    Object.fromEntries(
      columns.map(({ name, place }, index) => {
        const cell = cells[place] ?? '';
        return [name, isAbsent(cell) ? null : readers[index](cell)];
      }),
    );
}

async function readRows(layout: Layout, settings: Settings, slices: Slices) {
  const read = await rowReader(layout, settings, slices);
  const rows: Csv['rows'] = [];
  await slices.each(layout.body, layout.columns.length, (line) => rows.push(read(line)));
  return { rows, read };
}

/** The rows above the last, if that one says that it is their total, and adds up. */
async function rowsAboveTotal(layout: Layout, settings: Settings, slices: Slices): Promise<Csv['rows'] | undefined> {
  const last = layout.body[layout.body.length - 1];
  if (!/^((grand )?totals?|sum):?$/i.test(last.cells.find(Boolean) as string)) return undefined;
  const { rows, read } = await readRows({ ...layout, body: layout.body.slice(0, -1) }, settings, slices);
  for (const [name, total] of Object.entries(read(last))) {
    if (typeof total !== 'number' || total === 0) continue;
    let sum = 0;
    await slices.each(rows, 1, (row) => (sum += Number(row[name])));
    // The cells may be rounded.
    if (Math.abs(sum / total - 1) < 0.01) return rows;
  }
  return undefined;
}

/** Reads a table as people save it. Where a file can be read in two ways, it throws and names the cell. */
export async function readCsv(file: Blob | ArrayBuffer | Uint8Array | string, options?: CsvOptions): Promise<Csv> {
  const given = readOptions(options, RULES, 'readCsv');
  throwIfAborted(given.signal);
  const slices = new Slices(given.signal);
  const pieces = await decode(file, given.encoding, slices);
  const settings = { ...given, delimiter: given.delimiter ?? guessDelimiter(pieces[0] ?? '') };
  const report = (done: number): unknown => given.onProgress?.({ phase: 'read', done, total: pieces.length });
  const lines = await splitLines(pieces, settings.delimiter, slices, report);
  if (lines.length === 0) throw badFile('The file is empty. Save the table again.');

  const layout = await layOut(lines, settings, slices);
  const columns = layout.columns.map(({ name }) => name);
  if (layout.body.length === 0) {
    const hint = typeof file === 'string' ? 'A string must be the text itself, and not its address' : 'Save it again';
    throw badFile(`The file has the header ${quoteAll(columns)}, but no rows. ${hint}.`);
  }
  const rows = (await rowsAboveTotal(layout, settings, slices)) ?? (await readRows(layout, settings, slices)).rows;
  return { rows, columns };
}
