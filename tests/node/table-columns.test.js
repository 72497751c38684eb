// What a model makes of untidy columns, with default options.

import { readFileSync } from 'node:fs';
import { checkpoints } from 'wasmtrain';
import { readCsv, TableModel } from 'wasmtrain/table';
import { RUN, SAVED, TRAINING } from '../fixtures/tables/untidy.js';
import { MemoryStore } from '../support/memory-store.js';
import { seeded } from '../support/numbers.js';

const fixture = (name) => readFileSync(new URL(`../fixtures/tables/${name}`, import.meta.url));
const opened = [];
let warnings;
beforeEach(() => void (warnings = []));
afterEach(() => Promise.all(opened.splice(0).map((each) => each.dispose())));

const kept = async (opening) => opened[opened.push(await opening) - 1];
const onWarning = ({ message }) => warnings.push(message);
const rowsOf = async (csv) => (await readCsv(csv, { ambiguous: 'text' })).rows;
const columnOf = (table, name) => table.columns.find((column) => column.name === name);
const labelsOf = async (table, rows) => (await table.predict(rows)).map(([best]) => best.label);

async function trained(rows, fitOptions, options) {
  const table = await kept(TableModel.create({ target: 'y', seed: 1, threads: 1, ...options }));
  await table.fit(rows, { onWarning, ...fitOptions });
  return table;
}

function made(count, seed, rowOf) {
  const random = seeded(seed);
  return Array.from({ length: count }, (_, index) => rowOf(random, index));
}

test.each(JSON.parse(fixture('misread.json')))('$name', async ({ csv, target, later, ...expected }) => {
  const { rows } = await readCsv(csv);
  const table = await trained(rows, later ? {} : { epochs: 1 }, { target });
  const each = (wanted, find) => wanted && Object.fromEntries(Object.keys(wanted).map((name) => [name, find(name)]));
  const cells = (name) => rows.map((row) => row[name]);
  expect({
    ...expected,
    rows: expected.rows && rows.length,
    starts: each(expected.starts, (name) => cells(name).slice(0, expected.starts[name].length)),
    distinct: each(expected.distinct, (name) => new Set(cells(name)).size),
    types: each(expected.types, (name) => columnOf(table, name).type),
    predicts: later && (await labelsOf(table, await rowsOf(later))),
  }).toEqual(expected);
});

describe('only an identifier is left out', () => {
  async function typeOf(name, cellOf) {
    const rows = made(30, 1, (_, index) => ({ [name]: cellOf(index), g: index % 2, y: index < 15 ? 'a' : 'b' }));
    const { type, reason } = columnOf(await trained(rows, { maxSteps: 1 }), name);
    return reason ?? type;
  }

  test.each([
    ['day', (index) => index + 1, 'number'],
    ['atomic number', (index) => index + 1, 'number'],
    ['index', (index) => 100 + index, 'number'],
    ['pipe ID', (index) => 1.5 + index, 'number'],
    ['price', (index) => `${index + 1}.000,50 zł`, 'number'],
    ['lap', (index) => `1:${10 + index}`, 'number'],
    ['wait', (index) => `1h ${index}min`, 'number'],
    ['height', (index) => `${4 + (index % 3)}'${Math.floor(index / 3)}"`, 'number'],
    ['dose', (index) => (index % 3 ? index : `about ${index}`), 'number'],
    ['when', (index) => `${index + 1} janvier 2024`, 'date'],
    ['week', (index) => `2024-W${index + 1}`, 'date'],
    ['quarter', (index) => `Q${1 + (index % 4)} ${2000 + index}`, 'date'],
    ['town', (index) => `town ${index % 20}`, 'category'],
    ['version', (index) => `3.${index % 15}`, 'category'],
  ])('and not %s', async (name, cellOf, type) => {
    expect(await typeOf(name, cellOf)).toBe(type);
    expect(warnings.join()).not.toContain('Left out');
  });

  test.each([
    ['customerId', (index) => 500 - index],
    ['Invoice No.', (index) => 7000 + 3 * index],
    ['column 1', (index) => index],
    ['email', (index) => `user${index}@example.org`],
    ['code', (index) => `ORD-${1000 + index}`],
  ])('as %s is, and fit says so', async (name, cellOf) => {
    expect(await typeOf(name, cellOf)).toBe('id');
    expect(warnings).toEqual([expect.stringContaining(`"${name}"`)]);
  });
});

describe('a later file is read as the first was', () => {
  const file = (cells, separator) =>
    `x${separator}y\n${cells.map((cell, at) => `${cell}${separator}${at % 2}\n`).join('')}`;

  test.each([
    ['1 kg|2 kg|8 kg', '500 g', 0.5],
    ['1 km|2 km|8 km', '1 mi', 1.609344],
    ['10 °C|30 °C', '59 °F', 15],
    ['€5|€9', '6 EUR', 6],
    ['950|1.2K|15K', '2K', 2000],
    ['1.234,5|2,5', '1.500', 1500],
    ['1.5|2.25', '1.500', 1.5],
    ['13/01/2024|25/03/2024', '01/02/2024', '2024-02-01'],
    ['01/13/2024|03/25/2024', '01/02/2024', '2024-01-02'],
    ['1929-01-13|1985-03-25', '1/13/30', '1930-01-13'],
    ['S|M|5 kg', '5 kg', '5 kg'],
    ['1.1|1.10|1.2', '1.10', '1.10'],
    ['never|soon|13/01/2024', '13/01/2024', '13/01/2024'],
  ])('after %s, %s is %s', async (first, later, value) => {
    const fitted = await trained(await rowsOf(file(first.split('|'), ';')), { epochs: 1 });
    const table = await kept(TableModel.load(await fitted.save()));
    const expected = await table.predict([{ x: value }]);
    expect(expected).not.toEqual(await table.predict([{ x: null }]));
    for (const separator of ';,') expect(await table.predict(await rowsOf(file([later], separator)))).toEqual(expected);
  });

  test('and so are its targets, text that is typed, and files that are joined', async () => {
    const kilograms = await rowsOf('x,y\n1 kg,1 m\n3 kg,3 m');
    const table = await trained([...kilograms, ...(await rowsOf('x,y\n2000 g,200 cm'))], { epochs: 1 });
    expect(columnOf(table, 'x').mean).toBe(2);
    expect(await table.predict({ x: '500 g' })).toBe(await table.predict({ x: 0.5 }));
    expect(await table.evaluate(await rowsOf('x,y\n1000 g,100 cm'))).toEqual(await table.evaluate([{ x: 1, y: 1 }]));
    kilograms[0].x = 7;
    expect(await table.predict(kilograms[0])).toBe(await table.predict({ x: 7 }));
  });

  test.each([
    ['1 kg|2 kg', '5 m', /"5 m" in the column "x", which holds numbers in kg/],
    ['$1|$2', '€5', /which holds numbers in \$/],
    ['1|2', '2XL', /"2XL" in the column "x", which holds numbers/],
    ['2024-01-13|2024-01-14', '01/02/2024', /which may be "2024-02-01" or "2024-01-02". Pass dateOrder/],
  ])('or after %s, %s is refused', async (first, later, message) => {
    const table = await trained(await rowsOf(file(first.split('|'), ';')), { epochs: 1 });
    await expect(table.predict(await rowsOf(file([later], ';')))).rejects.toThrow(message);
  });
});

test('a column that can be read in two ways is refused only if it is used', async () => {
  const rows = await rowsOf('x;g;y\n1.234;0;a\n2.500;1;b');
  await expect(trained(rows)).rejects.toThrow(/"1.234" in the column "x", which may be 1.234 or 1234. Pass decimal/);
  expect((await trained(rows, { epochs: 1 }, { columns: { x: 'ignore' } })).labels).toEqual(['a', 'b']);
});

test('sections are labels of their own', async () => {
  const table = await trained(await rowsOf('x,y\n1,1.1\n2,1.10\n3,1.2'));
  expect(await labelsOf(table, [{ x: 1 }, { x: 2 }, { x: 3 }])).toEqual(['1.1', '1.10', '1.2']);
});

test('learns from both the numbers and the codes of a column', async () => {
  const rowOf = (random, index) => {
    const x = 100 * random();
    return index % 4
      ? { x, y: x > 50 ? 'high' : 'low' }
      : index % 8
        ? { x: '>100', y: 'high' }
        : { x: 'trace', y: 'low' };
  };
  const table = await kept(TableModel.load(await (await trained(made(200, 1, rowOf))).save()));
  expect(columnOf(table, 'x')).toMatchObject({ type: 'number', codes: ['trace', '>100'] });
  expect((await table.evaluate(made(200, 2, rowOf))).accuracy).toBeGreaterThan(0.95);
});

describe('wild values', () => {
  const labelled = (random) => {
    const x = 100 * random();
    return { x, y: x > 50 ? 'high' : 'low' };
  };
  const measured = (random) => {
    const x = 100 * random();
    return { x, y: 2 * x + 7 * (random() - 0.5) };
  };
  const spoiled = (rows, every, cells) => rows.map((row, index) => (index % every === 7 ? { ...row, ...cells } : row));

  test.each([
    [99999, 1000],
    [-4.2e7, 50],
    [-9999, 8],
  ])('a cell of %d in every %d does not squeeze the others', async (x, every) => {
    const table = await trained(spoiled(made(1000, 1, labelled), every, { x }));
    expect((await table.evaluate(made(500, 2, labelled))).accuracy).toBeGreaterThan(0.97);
  });

  test.each([
    [1e6, 1000],
    [99999, 20],
  ])('a target of %d in every %d is left out', async (y, every) => {
    const table = await trained(spoiled(made(1000, 1, measured), every, { y }));
    const clean = await trained(made(1000, 1, measured));
    const [withWild, without] = await Promise.all([table, clean].map((each) => each.evaluate(made(500, 2, measured))));
    expect(withWild.rmse).toBeLessThan(1.25 * without.rmse);
    expect(warnings).toEqual([expect.stringContaining(`such as ${y} in row 7`)]);
  });

  test('a long tail, a far cluster and a target that is vouched for are kept', async () => {
    const tail = made(1000, 1, (random) => ({
      x: random(),
      y: Math.exp(2 * Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random())),
    }));
    await trained(tail, { maxSteps: 1 });
    await trained(spoiled(made(1000, 1, measured), 20, { y: 1e6 }), { maxSteps: 1 });
    await trained(spoiled(made(1000, 1, measured), 1000, { y: 1e6 }), { maxSteps: 1 }, { columns: { y: 'number' } });
    expect(warnings).toEqual([]);
  });
});

test('learns a category of 500 values, and 150 labels', async () => {
  const rows = made(2000, 1, (_, index) => ({ x: `town ${index % 500}`, y: `route ${(index % 500) % 150}` }));
  const table = await trained(rows);
  expect([columnOf(table, 'x').categories.length, table.labels.length]).toEqual([500, 150]);
  expect((await table.evaluate(rows)).accuracy).toBeGreaterThan(0.95);
});

test.each([
  ['Paris', 'Rome'],
  [2023, 2024],
  ['2023-01-01', '2024-01-01'],
  [null, 'ticked'],
])('a column that was always %j takes part once it is %j', async (before, after) => {
  const rowsWith = (c, [even, odd]) => made(40, 1, (_, index) => ({ c, x: index % 2, y: index % 2 ? odd : even }));
  const table = await kept(TableModel.load(await (await trained(rowsWith(before, 'ab'))).save()));
  await table.fit(rowsWith(before, 'ab'), { epochs: 1 });
  expect(columnOf(table, 'c')).toEqual({ name: 'c', type: 'ignore', reason: 'constant' });
  await table.fit(rowsWith(after, 'ba'), { epochs: 1 });
  expect(columnOf(table, 'c').type).not.toBe('ignore');
  const all = [...rowsWith(before, 'ab'), ...rowsWith(after, 'ba')];
  await table.fit(all);
  expect((await table.evaluate(all)).accuracy).toBe(1);
});

describe('an untidy table of 0.1.0', () => {
  const expected = JSON.parse(fixture('untidy.json'));

  test('predicts as it did', async () => {
    const table = await kept(TableModel.load(fixture('untidy.safetensors')));
    expect(await table.predict(await rowsOf(SAVED))).toEqual(expected.answers.map((each) => expect.closeTo(each, 1)));
  });

  test('carries on its unfinished run with the columns that it had', async () => {
    const store = new MemoryStore();
    const { step } = await checkpoints.import(fixture('untidy.checkpoint.safetensors'), { store });
    const table = await kept(TableModel.create({ target: 'y' }));
    const options = { ...RUN, checkpoint: { name: 'untidy', store }, onWarning };
    const { resumedFrom, history } = await table.fit(await rowsOf(TRAINING), options);
    expect([resumedFrom, table.columns]).toEqual([step, expected.columns]);
    expect(history.at(-1).loss).toBeCloseTo(expected.loss, 4);
  });
});
