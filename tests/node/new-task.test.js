// A task that is added as one short file, with no edit elsewhere, gets its whole life from the driver.

import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { MemoryStore } from '../support/memory-store.js';

const SOURCE = 'tests/node/new-task/tagger.ts';
const BUNDLE = 'build/new-task/tagger.js';

const WORDS =
  `apple bread cedar dough eagle fable grape house igloo joker koala lemon mango nylon otter piano quilt raven
  spoon tulip umbra viola whale xenon yacht zebra brick storm flint crumb`.split(/\s+/);
const tagsOf = (word, letters) => [...letters].filter((letter) => word.includes(letter));
const examplesOf = (letters) => WORDS.map((input) => ({ input, tags: tagsOf(input, letters) }));
const likelyTags = (scores) => scores.flatMap(({ label, score }) => (score > 0.5 ? [label] : [])).sort();

let WordTagger;
const made = [];
const keep = async (opening) => made[made.push(await opening) - 1];
const create = () => keep(WordTagger.create({ seed: 1, threads: 1 }));

beforeAll(async () => {
  // It finds the workers and the wasm beside the package's own entry points.
  const define = { 'import.meta.url': JSON.stringify(pathToFileURL('dist/node/index.js').href) };
  await build({ entryPoints: [SOURCE], outfile: BUNDLE, bundle: true, format: 'esm', platform: 'node', define });
  ({ WordTagger } = await import(`../../${BUNDLE}`));
});
afterEach(() => Promise.all(made.splice(0).map((task) => task.dispose())));

test('it is under 120 lines', () => {
  expect(readFileSync(SOURCE, 'utf8').split('\n').length).toBeLessThan(120);
});

test('it learns several labels for an input, and more of them later', async () => {
  const tagger = await create();
  await tagger.fit(examplesOf('ae'));
  expect((await tagger.predict(WORDS)).map(likelyTags)).toEqual(WORDS.map((word) => tagsOf(word, 'ae')));

  await tagger.fit(examplesOf('aeo'));
  expect(tagger.labels).toEqual(['a', 'e', 'o']);
  expect((await tagger.evaluate(examplesOf('aeo'))).accuracy).toBe(1);
  await expect(tagger.evaluate([{ input: 'zoo', tags: ['z'] }])).rejects.toThrow(/examples\[0\] has the label "z"/);
});

test.each(['all', 'head'])('with tune %s it cancels, and resumes on a new instance to the same bits', async (tune) => {
  const options = { tune, epochs: 6, batchSize: 8 };
  const whole = await create();
  await whole.fit(examplesOf('aeo'), options);

  const checkpoint = { name: 'tags', store: new MemoryStore() };
  const controller = new AbortController();
  const onEpoch = ({ epoch }) => epoch === 2 && controller.abort(new Error('enough'));
  const cancelled = (await create()).fit(examplesOf('aeo'), {
    ...options,
    checkpoint,
    signal: controller.signal,
    onEpoch,
  });
  await expect(cancelled).rejects.toThrow('enough');

  const resumed = await create();
  expect(await resumed.fit(examplesOf('aeo'), { ...options, checkpoint })).toMatchObject({ resumedFrom: 8, steps: 24 });
  expect(await resumed.model.getWeights()).toEqual(await whole.model.getWeights());
});

test('it saves and loads', async () => {
  const tagger = await create();
  await tagger.fit(examplesOf('ae'), { epochs: 3 });
  const loaded = await keep(WordTagger.load(await tagger.save()));
  expect(loaded.labels).toEqual(['a', 'e']);
  expect(await loaded.predict(WORDS)).toEqual(await tagger.predict(WORDS));
});

test.each(['all', 'head'])('with tune %s it learns from a stream', async (tune) => {
  const trainer = (await create()).fitStream({ tune, labels: ['a', 'e'], trainSamples: WORDS.length, epochs: 20 });
  for (const example of examplesOf('ae')) await trainer.push(example);
  const { history } = await trainer.done;
  expect(history[19].loss).toBeLessThan(history[0].loss);
});
