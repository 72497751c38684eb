// Each way of saving a table gives the clean file's result, or an error that names the cell.

import { readCsv } from 'wasmtrain/table';
import { startScript } from '../support/scripts.js';
import { fruitCsv } from '../support/tables.js';

const GRID = [
  ['town', 'zip', 'day', 'length', 'price'],
  ['Zürich', '01234', '2024-01-15', '39.1', '1234.5'],
  ['Paris, "5e"', '75005', '2024-02-03', '4.25', '20000'],
  ['Œuvre’s €', '00501', '2023-12-31', '', '-17.25'],
  ['two\nlines', '10115', '2024-03-04', '0.125', '980'],
  ['Köln', '20095', '2024-11-20', '12', '1500.75'],
];
const CLEAN = {
  columns: GRID[0],
  rows: GRID.slice(1).map(([town, zip, day, length, price]) => ({
    ...{ town, zip, day },
    ...{ length: length ? Number(length) : null, price: Number(price) },
  })),
};

const quote = (cell) => `"${cell.replaceAll('"', '""')}"`;

/** `change` has a function for the cells of each column that it names. */
function csv(change = {}, separator = ',') {
  const write = (cell) => (/["\n]/.test(cell) || cell.includes(separator.trim() || '\t') ? quote(cell) : cell);
  const changed = (cell, place) => change[GRID[0][place]]?.(cell) ?? cell;
  return GRID.map((cells, row) => `${(row ? cells.map(changed) : cells).map(write).join(separator)}\n`).join('');
}
const numbers = (write, separator) => csv({ length: (x) => x && write(x), price: write }, separator);
const inLocale = (locale) => (cell) => Number(cell).toLocaleString(locale);
const dates = (pattern) => csv({ day: (day) => day.replace(/(\d+)-(\d+)-(\d+)/, pattern) });
const utf16 = (text) => Buffer.from(text, 'utf16le');
const windows1252 = (text) =>
  Buffer.from(
    text.replace(/[€„Œ’“”–]/g, (sign) => '\x80\x84\x8c\x92\x93\x94\x96'['€„Œ’“”–'.indexOf(sign)]),
    'latin1',
  );
const column = async (text, options) => (await readCsv(text, options)).rows.map(({ x }) => x);

test.each(
  Object.entries({
    'a string': csv(),
    'a Blob': new Blob([csv()]),
    'an ArrayBuffer': new TextEncoder().encode(csv()).buffer,
    semicolons: csv({}, ';'),
    tabs: csv({}, '\t'),
    'spaces around cells and quotes': csv({}, ' , '),
    'Windows line ends': csv().replaceAll('\n', '\r\n'),
    'old Mac line ends': csv().replaceAll('\n', '\r'),
    'mixed line ends': csv().replace('\n', '\r\n'),
    'no last line end': csv().trimEnd(),
    'a byte-order mark': Buffer.from(`\uFEFF${csv()}`),
    'a byte-order mark in a string': `\uFEFF"town"${csv().slice(4)}`,
    'UTF-16': utf16(`\uFEFF${csv({}, '\t')}`),
    'big-endian UTF-16': utf16(`\uFEFF${csv()}`).swap16(),
    'UTF-16 without a mark': utf16(csv()),
    'Windows-1252': windows1252(csv()),
    'a stray zero byte': Buffer.from(csv().replace('Zürich', 'Zürich\0')),
    'accents apart from their letters': csv().normalize('NFD'),
    'decimal commas': numbers((x) => x.replace('.', ','), ';'),
    'decimal commas in quotes': numbers((x) => x.replace('.', ',')),
    'thousands commas': numbers(inLocale('en-US')),
    'thousands points': numbers(inLocale('de-DE'), ';'),
    'thousands spaces': numbers(inLocale('fr-FR'), ';'),
    'thousands apostrophes': numbers(inLocale('de-CH'), ';'),
    exponents: numbers((x) => Number(x).toExponential()),
    'a typographic minus': numbers((x) => x.replace('-', '−')),
    'brackets for a minus': numbers((x) => x.replace(/-(.*)/, '($1)')),
    units: csv({ length: (x) => x && `${x} mm`, price: (x) => `$${x}` }),
    ...Object.fromEntries(['NA', '?', 'n/a', '#DIV/0!', '-'].map((mark) => [mark, csv({ length: (x) => x || mark })])),
    'the day first': dates('$3/$2/$1'),
    'the month first': dates('$2/$3/$1'),
    'dotted dates': dates('$3.$2.$1'),
    'names of months': csv({ day: (day) => new Date(day).toUTCString().slice(5, 16) }),
    'a title': `Towns, by size\n\n${csv()}`,
    'a padded title and notes': `Towns,,,,\nExported:,2024-05-01,,,\n,,,,\n${csv()}`,
    'a title above semicolons': `Towns, large, small\n${numbers((x) => x.replace('.', ','), ';')}`,
    'names of groups': `Place,Place,Visit,Size,Size\n${csv()}`,
    'a line for Excel': `sep=;\n${csv({}, ';')}`,
    'blank rows': `\n${csv().replace('\nKöln', '\n\n  \n,,,,\nKöln')}\n\n`,
    'a rule under the header': csv().replace('\n', '\n---,--,,-,-\n'),
    'a separator after each row': csv().replace(/(\d|price)\n/g, '$1,\n'),
    'a separator after the header alone': csv().replace('price', 'price,'),
    'a repeated header': csv().replace('\nKöln', `\n${GRID[0]}\nKöln`),
    'a Markdown fence': `\`\`\`csv\n${csv()}\`\`\`\n`,
    'a row of units': csv().replace('\n', '\n,,-,mm,$$\n'),
    'notes under the data': `${csv()}\nSource: a survey, 2024\n* estimated,,,,\nDo not share\n`,
    'a row of totals': `${csv()}Total,,,55.475,23698\n`,
  }),
)('reads %s', async (_, file) => {
  expect(await readCsv(file)).toEqual(CLEAN);
});

test.each([
  ['x;y\n1,234;a\n980;b', /Row 2, column "x" has "1,234", which may be 1234 or 1.234. Pass decimal/],
  ['x;y\n7;a\n1.234;b', /Row 3, column "x" has "1.234", which may be 1.234 or 1234/],
  ['x,y\n"1,234",a', /Row 2, column "x" has "1,234", which may be/],
  ['x;y\n1,5;a\n\n2.5;b', /Row 4, column "x" has "2.5", which does not go with "1,5" in row 2/],
  ['x,y\n01/02/2024,a', /Row 2, column "x" .* "2024-02-01" or "2024-01-02". Pass dateOrder/],
  ['x,y\n31/01/2024,a\n01/31/2024,b', /Row 3, column "x" has "01\/31\/2024", which does not go with/],
  ['x;y\n10.100 €;a\n12.500 €;b', /Row 2, column "x" has "10.100 €", which may be 10.1 or 10100/],
])('refuses a column such as %j, or on request leaves it as text', async (file, message) => {
  await expect(readCsv(file)).rejects.toMatchObject({ code: 'BAD_FILE', message: expect.stringMatching(message) });
  const { rows, doubts } = await readCsv(file, { ambiguous: 'text' });
  expect(rows).toEqual((await readCsv(file, { text: ['x'] })).rows);
  expect(doubts).toEqual({ x: expect.stringMatching(message) });
});

test.each([
  ['x,y,z\n1,2,3\n4,5\n', /Row 3 has 2 cells, but the header has 3, so column "z" has none/],
  ['x,y\n1,2\n3,4,5\n', /Row 3 has 3 cells, but the header has 2, so column 3 has no name/],
  ['x,y,\n1,2,\n3,4,\n5,5,6,\n', /Row 4 has 4 cells/],
  ['x,y\n1,5,2,5\n3,5,4,5\n', /Row 2 has 4 cells, but the header has 2/],
  ['x\n1,5\n2,5\n', /Row 2/],
  ['x,y\n1,"open\n2,b\n', /Row 2, column 2 opens a quote that is never closed/],
  ['x,y\n1,a\n"open,b\n"c",d\n', /Row 3, column 1 opens a quote that is not closed at the end of the cell/],
  ['x,400,450,500,550\na,7,3,9,2\nb,5,8,1,4\n', /Row 1, column 2 has "400" where a column's name should be/],
  ['x,y\nLeeds,1\nUlm,2\nKöln\n', /Row 4 has 1 cell/],
  ['x,,,,y\na,b,c,d,e\nf,g,h,i,j', /Row 1 names few columns, so the header may be row 2/],
  ['', /is empty/],
  ['data/penguins.csv', /no rows. A string must be the text itself/],
  [Buffer.from('PK\x03\x04'), /a workbook/],
  [Buffer.from('x,y\n1,\xcc\xee\xf1\xea\xe2\xe0', 'latin1'), /neither UTF-8 nor Windows-1252.* pass its "encoding"/],
  [Buffer.concat([Buffer.from('x,y\n1,Köln\n'), windows1252('2,Köln')]), /neither UTF-8 nor Windows-1252/],
  [Buffer.concat([Buffer.from(`x,y\n${'1,Köln\n'.repeat(9000)}`), windows1252('2,Köln')]), /bytes that are not utf-8/],
  [utf16('\uFEFFx,y\n1,2').subarray(0, -1), /bytes that are not utf-16le/],
])('refuses what it could misread, case %#', async (file, message) => {
  await expect(readCsv(file)).rejects.toMatchObject({ code: 'BAD_FILE', message: expect.stringMatching(message) });
});

test.each([
  ['x;y\n1,234;a', { decimal: ',' }, [1.234]],
  ['x;y\n1,234;a', { decimal: '.' }, [1234]],
  ['x;y\n1.234;0,5', {}, [1234]],
  ['x,y\n1.234,a', {}, [1.234]],
  ['x\n1,5\n2', { delimiter: ';' }, [1.5, 2]],
  ['x,y\n01/02/24 1:05 PM,a', { dateOrder: 'mdy' }, ['2024-01-02T13:05']],
  ['x,y\n12345678901234567890,a\n1,b', {}, ['12345678901234567890', '1']],
  ['x,y\n1,a\n2,b', { text: ['X'] }, ['1', '2']],
  ['x,y\nNA,a\n-99,b', { missing: ['-99'] }, ['NA', null]],
  ['x,y\nNone,a\nSome,b', {}, ['None', 'Some']],
  [`x,y\n${'0,a\n1,a\n2,a\n1,a\n3+,b\n'.repeat(2)}`, {}, ['0', '1', '2', '1', '3+', '0', '1', '2', '1', '3+']],
  ['x,y\nShell,3\nBP,4\nTotal,5', {}, ['Shell', 'BP', 'Total']],
  ['1,a\n2,b', { headerRow: 0, columns: ['x', 'y'] }, [1, 2]],
  ['a,b\nx,y\nc,d', { headerRow: 2 }, ['c']],
  ['x,2023,2024\nChad,1.5,2.5', {}, ['Chad']],
  [',x\n0,5\n1,6', {}, [5, 6]],
  ['Report\nBy:,Ann\n\nx,y\na,b\nc,d', {}, ['a', 'c']],
  ['x,,,,y\n1,2,3,4,5\n6,7,8,9,10', {}, [1, 6]],
  [Buffer.from('x,y\nUlm\0\0\0\0\0,2'), {}, ['Ulm']],
  [utf16('город,x\r\nМосква,7\r\n'), {}, [7]],
  [windows1252('x,y\n„groß“ für,1'), {}, ['„groß“ für']],
  [utf16('x,1\n7,2'), { headerRow: 1 }, [7]],
  [Buffer.from('x,y\n\xcc\xee\xf1\xea\xe2\xe0,1', 'latin1'), { encoding: 'windows-1251' }, ['Москва']],
])('reads %j with %j', async (file, options, values) => {
  expect(await column(file, options)).toEqual(values);
});

describe.each(
  Object.entries({
    'UTF-8': (text) => Buffer.from(text),
    'marked UTF-8': (text) => Buffer.from(`\uFEFF${text}`),
    'UTF-16': utf16,
    'marked UTF-16': (text) => utf16(`\uFEFF${text}`),
    'big-endian UTF-16': (text) => utf16(text).swap16(),
    'marked big-endian UTF-16': (text) => utf16(`\uFEFF${text}`).swap16(),
    'Windows-1252': windows1252,
  }),
)('in %s', (_, encode) => {
  const WORDS = 'plain café Zürich España São Århus Tromsø Straße Þór città €uro £s it’s “so” a–b °C µg m²'.split(' ');

  test.each(WORDS)('reads a small file whose only hint is %s', async (word) => {
    expect(await column(encode(`y,x\n1,${word}`))).toEqual([word]);
    expect(await column(encode(`BMI,x\r\n21,${word}\r\n25,Leeds\r\n`))).toEqual([word, 'Leeds']);
  });

  test('reads a large file whose only accent comes last', async () => {
    const values = await column(encode(`y,x\n${'1,Leeds\n'.repeat(30_000)}2,Bogotá\n`));
    expect([values.length, values.at(-1)]).toEqual([30_001, 'Bogotá']);
  });
});

test('keeps every column under a name of its own', async () => {
  const { columns, rows } = await readCsv(',__proto__,constructor,t,T\n0,a,b,1,2');
  expect(columns).toEqual(['column 1', '__proto__', 'constructor', 't', 'T']);
  expect(Object.entries(rows[0])).toEqual(columns.map((name, place) => [name, [0, 'a', 'b', 1, 2][place]]));
});

test('gives the same rows wherever a slice of the file ends', async () => {
  const line = '1, "é ""q""\r\n😀" \r\n';
  for (let shift = 0; shift < Buffer.byteLength(line); shift++) {
    const text = `x,y${' '.repeat(shift)}\r\n${line.repeat(3200)}`;
    const { rows } = await readCsv(Buffer.from(text));
    expect([rows.length, ...new Set(rows.map(({ x, y }) => x + y))]).toEqual([3200, '1é "q"\n😀']);
    await expect(readCsv(Buffer.from(`${text}2`))).rejects.toThrow('Row 3202 has 1 cell');
  }
});

test('reports progress, and heeds an abort', async () => {
  const controller = new AbortController();
  const seen = [];
  const onProgress = (progress) => seen.push(progress) && controller.abort('enough');
  await expect(readCsv(fruitCsv(10_000), { signal: controller.signal, onProgress })).rejects.toBe('enough');
  expect(seen).toEqual([{ phase: 'read', done: 1, total: 7 }]);
});

test('does ten times the work on ten times the rows, in slices that do not grow', async () => {
  // Work is the number of blocks of JavaScript that run, as V8's coverage counts them.
  const script = startScript(async (_, __, say) => {
    const inspector = new (await import('node:inspector/promises')).Session();
    inspector.connect();
    await inspector.post('Profiler.enable');
    await inspector.post('Profiler.startPreciseCoverage', { callCount: true, detailed: true });
    const { readCsv } = await import('wasmtrain/table');
    const { fruitCsv } = await import('./tests/support/tables.js');
    async function workSinceLast() {
      const { result } = await inspector.post('Profiler.takePreciseCoverage');
      const functions = result.filter(({ url }) => url.includes('/dist/')).flatMap((file) => file.functions);
      return functions.flatMap(({ ranges }) => ranges).reduce((sum, { count }) => sum + count, 0);
    }
    for (const rows of [3000, 30_000]) {
      const [work, bytes] = [{ total: 0, most: 0 }, Buffer.from(fruitCsv(rows))];
      await workSinceLast();
      let isDone = false;
      void readCsv(bytes, { delimiter: ',' }).then(() => (isDone = true));
      while (!isDone) {
        await new Promise(setImmediate);
        const slice = await workSinceLast();
        Object.assign(work, { total: work.total + slice, most: Math.max(work.most, slice) });
      }
      say(work);
    }
  });
  const [short, long] = [await script.next(), await script.next()];
  expect(await script.exited).toBe(0);
  expect(long.total / short.total).toBeGreaterThan(8);
  expect(long.total / short.total).toBeLessThan(11);
  expect(long.most / short.most).toBeLessThan(1.5);
});
