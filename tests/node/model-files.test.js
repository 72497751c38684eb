import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { input, layers } from 'wasmtrain';
import { decodeTensors, encodeTensors, joinFile, splitFile } from '../support/safetensors.js';
import { startServer } from '../support/server.js';
import { build, classifier, clusters, expectFailure, expectValues, load, stack } from '../support/small-models.js';

const data = clusters(12);
const loss = 'crossEntropy';
let folder, server;

beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), 'wasmtrain-files-'));
  server = await startServer({ mounts: { '/files': folder } });
});

afterAll(() => Promise.all([server.close(), rm(folder, { recursive: true })]));

async function trained() {
  const model = await classifier([layers.batchNorm({ name: 'norm' }), layers.dropout({ rate: 0.2 })]);
  await model.fit(data, { loss, batchSize: 4 });
  return model;
}

test('a model file is safetensors with the weights by name, and the graph in its metadata', async () => {
  const model = await trained();
  const { tensors, metadata } = decodeTensors(await model.save());
  expect(tensors).toEqual(await model.getWeights());
  expect(JSON.parse(metadata.wasmtrain)).toMatchObject({ version: 1, graph: { outputs: [{ name: 'head' }] } });
});

test('loadModel takes every kind of source', async () => {
  const model = await trained();
  const [bytes, expected] = [await model.save(), await model.predict(data.x)];
  const path = join(folder, 'a model.safetensors');
  await writeFile(path, bytes);
  const url = `${server.url}/files/a model.safetensors`;
  const sources = [
    bytes,
    bytes.buffer,
    Buffer.concat([Buffer.of(1), bytes]).subarray(1),
    new Blob([bytes]),
    path,
    pathToFileURL(path),
    url,
    new URL(url),
    { 'model.safetensors': bytes, 'README.md': new Blob(['notes']) },
    { model: new Blob([bytes]) },
  ];
  for (const source of sources) expect(await (await load(source)).predict(data.x)).toEqual(expected);
  expect(bytes).toEqual(await model.save());

  const progress = [];
  await load(url, { onProgress: (report) => progress.push(report) });
  expect(progress.at(-1)).toEqual({ phase: 'download', done: bytes.length, total: bytes.length });
});

test('a copy saves the same bytes, and trains on as the original does', async () => {
  const model = await trained();
  await model.setTrainable((name) => !name.startsWith('hidden.'));
  const copy = await load(await model.save());
  expect(await copy.save()).toEqual(await model.save());
  for (const each of [model, copy]) await each.fit(data, { loss, batchSize: 4 });
  expect(await copy.getWeights()).toEqual(await model.getWeights());
});

test('names, shared layers, sequences and unused inputs survive', async () => {
  const [left, right, unused] = [0, 1, 2].map(() => input({ shape: [null] }));
  const words = layers.embedding({ name: 'wörter 😀', inputDim: 5, outputDim: 2 });
  const model = await build({ left, right, unused }, [words(left), words(right)]);
  const x = { left: [[1, 2]], right: [[3, 4]], unused: [[0]] };
  const copy = await load(await model.save());
  expect(await copy.predict(x)).toEqual(await model.predict(x));
  expect(Object.keys(await copy.getWeights())).toEqual(['wörter 😀.weight']);
});

test.each([
  ['F16', Uint16Array.of(0x3c00, 0xc100)],
  ['BF16', Uint16Array.of(0x3f80, 0xc020)],
])('weights may be stored as %s, frozen or not', async (dtype, halves) => {
  for (const trainable of [true, false]) {
    const model = await stack([2], [layers.dense({ name: 'only', units: 1, useBias: false, trainable })]);
    const { metadata } = decodeTensors(await model.save());
    const copy = await load(encodeTensors({ 'only.weight': { data: halves, shape: [1, 2], dtype } }, metadata));
    expectValues(await copy.predict([1, 2]), [-4]);
  }
});

test('a frozen norm may be stored as BF16', async () => {
  const { metadata, tensors } = decodeTensors(
    await (await stack([1], [layers.batchNorm({ trainable: false })])).save(),
  );
  const one = { data: Uint16Array.of(0x3f80), shape: [1] };
  const copy = await load(encodeTensors(Object.fromEntries(Object.keys(tensors).map((name) => [name, one])), metadata));
  expectValues(await copy.predict([3]), [3], 4);
});

describe('a bad file', () => {
  const withHeader = (change) => (bytes) => {
    const { header, body } = splitFile(bytes);
    change(header);
    return joinFile(header, body);
  };
  const withModel = (change) =>
    withHeader(({ __metadata__: metadata }) => {
      const model = JSON.parse(metadata.wasmtrain);
      change(model, (name) => model.graph.values.find((value) => value.name === name));
      metadata.wasmtrain = JSON.stringify(model);
    });
  const withTensors = (change) => (bytes) => {
    const { tensors, metadata } = decodeTensors(bytes);
    change(tensors);
    return encodeTensors(tensors, metadata);
  };

  test.each([
    ['is empty', () => new Uint8Array(0), /truncated/],
    ['ends in its header', (bytes) => bytes.slice(0, 100), /truncated/],
    ['ends in its weights', (bytes) => bytes.slice(0, -1), /truncated/],
    ['has more at its end', (bytes) => Buffer.concat([bytes, Buffer.of(0)]), /1 bytes after/],
    ['is a web page', () => Buffer.from('<!doctype html><title>Not found</title>'), /<!doctype html>/],
    ['claims a huge header', (bytes) => bytes.with(7, 0x7f), /header claims/],
    ['lies about a shape', withHeader((header) => (header['head.bias'].shape = [2 ** 30])), /"head.bias" has 12 bytes/],
    ['lies about a dtype', withHeader((header) => (header['head.bias'].dtype = 'F64')), /"head.bias"/],
    ['has tensors that overlap', withHeader((header) => (header['head.bias'].data_offsets = [0, 12])), /overlaps/],
    ['has no graph', withHeader((header) => delete header.__metadata__), /no wasmtrain graph/],
    ['lacks a weight', withTensors((tensors) => delete tensors['head.bias']), /lacks the tensor "head.bias"/],
    ['has a weight transposed', withTensors((tensors) => tensors['head.weight'].shape.reverse()), /"head.weight"/],
    ['has NaN in a weight', withTensors((tensors) => (tensors['head.bias'].data[1] = NaN)), /"head.bias".*NaN/],
    ['claims a huge weight', withModel((_, find) => (find('head.bias').shape = [2 ** 28])), /"head.bias"/],
    ['has a cycle', withModel((_, find) => (find('hidden').inputs[0] = 5)), /damaged graph/],
    ['has layers that do not fit', withModel((_, find) => (find('input_1').shape = [5])), /"hidden"/],
    ['has statistics that are no state', withModel((_, find) => delete find('norm.running_var').follows), /"norm"/],
    ['has state as a weight', withModel((_, find) => (find('head.bias').follows = 'head.weight')), /"head.bias"/],
    ['has state that follows nothing', withModel((_, find) => (find('norm.running_var').follows = 'no')), /"no"/],
    ['has an input with a reserved name', withModel((_, find) => (find('input_1').name = '@weight')), /"@weight"/],
  ])('that %s is BAD_FILE', async (_, damage, message) => {
    const bytes = damage(await (await trained()).save());
    await expectFailure(() => load(bytes), 'BAD_FILE', message);
  });

  test.each([
    ['a newer version', withModel((model) => (model.version = 3)), /version 3/],
    ['an unknown op', withModel((_, find) => (find('head').op = 'wavelet')), /"head".*"wavelet"/],
    ['integer weights', withHeader((header) => (header['head.bias'].dtype = 'I32')), /"head.bias" as I32/],
  ])('with %s is UNSUPPORTED', async (_, damage, message) => {
    const bytes = damage(await (await trained()).save());
    await expectFailure(() => load(bytes), 'UNSUPPORTED', message);
  });

  test('that is not there is named', async () => {
    await expectFailure(() => load(join(folder, 'absent')), 'NOT_FOUND', /absent/);
    await expectFailure(() => load(`${server.url}/files/absent`), 'NOT_FOUND', /absent.*404/);
    await expectFailure(() => load(undefined), 'INVALID_ARGUMENT', /bytes, a Blob, a URL/);
    await expectFailure(() => load({ a: 1, b: 2 }), 'INVALID_ARGUMENT', /\.safetensors/);
  });
});
