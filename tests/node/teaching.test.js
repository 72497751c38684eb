// A later fit adds to what a task has learned. tests/real/teaching.test.js shows the same with a real model.

import { readFileSync } from 'node:fs';
import { checkpoints } from 'wasmtrain';
import { TableModel } from 'wasmtrain/table';
import { TextClassifier } from 'wasmtrain/text';
import { afterFirstFit, NEW, OLD, secondFit } from '../fixtures/format-1/teaching/runs.js';
import { useFolders, writeFiles } from '../support/folders.js';
import { MemoryStore } from '../support/memory-store.js';
import { decodeTensors } from '../support/safetensors.js';
import { tinyEncoderFiles, topicExamples } from '../support/tiny-encoder.js';

const SEEDED = { seed: 1, threads: 1 };
const OLD_TEST = topicExamples(60, ['fruit', 'pet'], 2);
const NEW_TEST = topicExamples(30, ['city'], 2);

const newFolder = useFolders();
const made = [];
afterEach(() => Promise.all(made.splice(0).map((task) => task.dispose())));

const keep = async (opening) => made[made.push(await opening) - 1];
const encoder = () => writeFiles(newFolder(), tinyEncoderFiles());
const fixture = (name) => readFileSync(new URL(`../fixtures/format-1/teaching/${name}`, import.meta.url));
const accuracyOf = async (task, data) => (await task.evaluate(data)).accuracy;
const reloaded = async (task) => keep(task.constructor.load(await task.save(), { threads: 1 }));

async function texts(examples, options) {
  const task = await keep(TextClassifier.fromPretrained(encoder(), SEEDED));
  await task.fit(examples, options);
  return task;
}

async function table(rows, choices) {
  const task = await keep(TableModel.create({ ...choices, ...SEEDED }));
  await task.fit(rows);
  return task;
}

async function expectNear(taught, whole, tests, points) {
  for (const data of tests) {
    expect(await accuracyOf(taught, data)).toBeGreaterThanOrEqual((await accuracyOf(whole, data)) - points / 100);
  }
}

describe('a classifier', () => {
  test.each([
    ['head', 5],
    ['lora', 10],
    ['all', 10],
  ])('with tune: %s learns a new label alone, after save and load', async (tune, points) => {
    const taught = await reloaded(await texts(OLD, { tune }));
    await taught.fit(NEW, { tune });
    expect(taught.labels).toEqual(['fruit', 'pet', 'city']);
    await expectNear(taught, await texts([...OLD, ...NEW], { tune }), [OLD_TEST, NEW_TEST], points);
  });

  test('learns one correction, and keeps the rest', async () => {
    const correction = { input: 'the rome', label: 'pet' };
    const taught = await texts(OLD);
    await taught.fit([correction]);
    expect(await accuracyOf(taught, [correction])).toBe(1);
    await expectNear(taught, await texts([...OLD, correction]), [OLD_TEST], 5);
  });

  test('learns a new label from a stream', async () => {
    const taught = await texts(OLD);
    const trainer = taught.fitStream({ labels: ['city'], trainSamples: NEW.length });
    for (const example of NEW) await trainer.push(example);
    await trainer.done;
    await expectNear(taught, await texts([...OLD, ...NEW]), [OLD_TEST, NEW_TEST], 10);
  });

  test('changes what its labels mean in a fit on everything', async () => {
    const swap = (examples) =>
      examples.map(({ input, label }) => ({ input, label: label === 'pet' ? 'fruit' : 'pet' }));
    const taught = await texts(OLD);
    await taught.fit(swap(OLD), { epochs: 900 });
    expect(await accuracyOf(taught, swap(OLD))).toBeGreaterThan(0.9);
  });

  test('reports the loss and accuracy of its own examples alone', async () => {
    const taught = await texts(OLD);
    const { steps, history } = await taught.fit(NEW, { epochs: 2, validation: NEW_TEST });
    const { loss, accuracy } = await taught.evaluate(NEW_TEST);
    expect(steps).toBe(2);
    expect(history.at(-1)).toMatchObject({ valLoss: expect.closeTo(loss, 5), valAccuracy: accuracy });
  });

  test.each(['head', 'all'])('with tune: %s resumes a cancelled lesson exactly, live and anew', async (tune) => {
    const start = () => texts(OLD, { tune, epochs: 3 });
    const unbroken = await start();
    await unbroken.fit(NEW, { tune, epochs: 6 });

    for (const isLive of [true, false]) {
      const options = { tune, epochs: 6, checkpoint: { name: 'lesson', store: new MemoryStore() } };
      const cancelled = await start();
      const controller = new AbortController();
      const onEpoch = ({ epoch }) => epoch === 2 && controller.abort();
      await expect(cancelled.fit(NEW, { ...options, onEpoch, signal: controller.signal })).rejects.toThrow(/abort/);
      const resumed = isLive ? cancelled : await start();
      expect((await resumed.fit(NEW, options)).resumedFrom).toBeGreaterThan(0);
      expect(decodeTensors(await resumed.save()).tensors).toEqual(decodeTensors(await unbroken.save()).tensors);
    }
  });

  test('saves counts and means, and not the features of a label with too few examples', async () => {
    const task = await texts([...OLD, NEW[0], NEW[0], NEW[0]]);
    const { data } = decodeTensors(await task.save()).tensors['@files/summary.bin'];
    const [width, ...rest] = new Float32Array(Uint8Array.from(data).buffer);
    const [count, hasMean, ...mean] = rest.slice(width, 2 * width + 2);
    const fruit = await task.embed(OLD.flatMap(({ input, label }) => (label === 'fruit' ? [input] : [])));
    expect([width, count, hasMean]).toEqual([16, 12, 1]);
    expect(mean).toEqual(mean.map((_, at) => expect.closeTo(fruit.reduce((sum, row) => sum + row[at], 0) / 12, 5)));
    expect(rest.slice(3 * width + 4)).toEqual([3, 0]);
    expect(Object.keys(await task.exportPretrained())).not.toContain('summary.bin');
  });

  test('refuses a file whose summary is damaged', async () => {
    const file = Buffer.from(await (await texts(OLD, { epochs: 1 })).save());
    const { data } = decodeTensors(file).tensors['@files/summary.bin'];
    file.writeFloatLE(15, file.indexOf(Uint8Array.from(data)));
    await expect(TextClassifier.load(file)).rejects.toMatchObject({ code: 'BAD_FILE', message: /summary/ });
  });
});

describe('what version 0.1.0 stored', () => {
  test('a saved task learns a new label alone', async () => {
    const taught = await keep(TextClassifier.load(fixture('saved.safetensors'), { threads: 1 }));
    await taught.fit(NEW);
    await expectNear(taught, await texts([...OLD, ...NEW]), [OLD_TEST, NEW_TEST], 10);
  });

  test('an unfinished second fit carries on as it did', async () => {
    const expected = JSON.parse(fixture('expected.json'));
    const store = newFolder();
    await checkpoints.import(fixture('unfinished.safetensors'), { store });
    const topics = await keep(afterFirstFit(encoder()));
    expect((await secondFit(topics, store)).resumedFrom).toBe(expected.resumedFrom);
    expect((await topics.evaluate([...OLD, ...NEW])).loss).toBeCloseTo(expected.loss, 4);
  });
});

describe('a table', () => {
  const rowsOf = (count, first = 0) =>
    Array.from({ length: count }, (_, index) => {
      const size = ((first + index) * 37.77) % 100;
      const town = 'abcd'[index % 4];
      const band = size < 33 ? 'low' : size < 66 ? 'middle' : 'high';
      return { size, town, band, side: size < 50 === town < 'c' ? 'left' : 'right', price: 2 * size };
    });
  const using = (target) => ({
    target,
    columns: Object.fromEntries(
      ['band', 'side', 'price'].flatMap((name) => (name === target ? [] : [[name, 'ignore']])),
    ),
  });
  const rows = rowsOf(240);
  const unseen = rowsOf(200, 1000);

  test.each([
    ['a new label', 'band', ({ band }) => band === 'middle'],
    ['as many rows again, of new categories', 'side', ({ town }) => town > 'b'],
  ])('learns %s alone, after save and load', async (_, target, isNew) => {
    const isOld = (row) => !isNew(row);
    const taught = await reloaded(await table(rows.filter(isOld), using(target)));
    await taught.fit(rows.filter(isNew));
    await expectNear(taught, await table(rows, using(target)), [unseen.filter(isOld), unseen.filter(isNew)], 10);
  });

  test('of a regression learns one correction, and keeps the rest', async () => {
    const correction = { size: 130, town: 'a', price: 200 };
    const taught = await reloaded(await table(rows, using('price')));
    await taught.fit([correction]);
    expect(Math.abs((await taught.predict(correction)) - 200)).toBeLessThan(10);
    // A tenth of the prices' deviation, which is 58.
    expect((await taught.evaluate(unseen.filter(({ size }) => size < 85))).rmse).toBeLessThan(5.8);
  });
});
