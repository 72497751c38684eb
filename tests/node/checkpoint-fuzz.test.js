// Most of the damage here is signed afresh, since a checksum would otherwise keep it from the code that reads further.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkpoints, WasmTrainError } from 'wasmtrain';
import { DATA, OPTIONS, storedModel } from '../fixtures/format-1/runs.js';
import { signManifest, xxh64 } from '../support/manifests.js';
import { MemoryStore } from '../support/memory-store.js';
import { seeded } from '../support/numbers.js';
import { ROOT } from '../support/paths.js';
import { decodeTensors, encodeTensors, joinFile, splitFile } from '../support/safetensors.js';

const ARCHIVE = readFileSync(join(ROOT, 'tests/fixtures/format-1/exported.safetensors'));
const MANIFEST_KEY = 'wasmtrain.checkpoint';
const PART = 'ckpt-6_temp/part-00000-of-00001';
const name = 'version 1';

const ODD_NUMBERS = [0, 1, -1, 0.5, 3, 24, 25, 2 ** 31 - 1, 2 ** 31, 2 ** 32 + 8, 2 ** 53, 1e300];
const ODD_VALUES = [...ODD_NUMBERS, undefined, null, true, '', '../..', '.txt', 'wt-best', 'wt-other', [], {}, [null]];

const pick = (random, choices) => choices[Math.floor(random() * choices.length)];

/** Replaces, drops or repeats one value anywhere in a JSON document. */
function mutate(random, document) {
  const placesIn = (parent) =>
    Object.entries(parent).flatMap(([key, value]) => [
      [parent, key],
      ...(value instanceof Object ? placesIn(value) : []),
    ]);
  const [parent, key] = pick(random, placesIn(document));
  if (Array.isArray(parent) && random() < 0.5) parent.splice(key, 1, ...Array(pick(random, [0, 2])).fill(parent[key]));
  else parent[key] = pick(random, ODD_VALUES);
  return document;
}

function openFixture() {
  const { tensors, metadata } = decodeTensors(ARCHIVE);
  return { tensors, manifest: JSON.parse(metadata[MANIFEST_KEY]) };
}

const HARMS = {
  manifest: (random, { manifest }) => mutate(random, manifest),
  progress(random, { manifest, tensors }) {
    const { data } = tensors[PART];
    const field = Math.floor(random() * 15);
    new DataView(data.buffer).setFloat64(8 * field, pick(random, [...ODD_NUMBERS, NaN, Infinity, -Infinity]), true);
    manifest.chunks[0].checksum = xxh64(data);
  },
  'bounds between files'(random, { manifest }) {
    const [from, to] = [pick(random, manifest.files), pick(random, manifest.files)];
    const moved = Math.min(from.size, pick(random, [1, 8, 32, Infinity]));
    from.size -= moved;
    to.size += moved;
  },
};

function harmed(random, harm) {
  const fixture = openFixture();
  harm(random, fixture);
  return fixture;
}

function storeOf({ manifest, tensors }) {
  const files = Object.entries(tensors).map(([key, { data }]) => [`version%201/${key}`, data]);
  return new MemoryStore([...files, ['version%201/ckpt-6.wt-manifest', Buffer.from(signManifest(manifest))]]);
}

function codeOf(error) {
  expect(error).toBeInstanceOf(WasmTrainError);
  return error.code;
}

let model, initial, heapBytes;
beforeAll(async () => {
  model = await storedModel();
  initial = await model.getWeights();
  expect(await resumeFrom(storeOf(openFixture()))).toBe('resumed');
  expect(await resumeFrom(new MemoryStore())).toBe('passed over');
  ({ heapBytes } = await model.memory());
});
afterEach(async () => expect((await model.memory()).heapBytes).toBe(heapBytes));
afterAll(() => model.dispose());

async function resumeFrom(store) {
  await checkpoints.list({ store });
  await model.setWeights(initial);
  const run = model.fit(DATA, { ...OPTIONS, checkpoint: { name, store }, onWarning() {} });
  return run.then(({ resumedFrom }) => (resumedFrom > 0 ? 'resumed' : 'passed over'), codeOf);
}

test.each([
  ['manifest', 300, ['CHECKPOINT_MISMATCH', 'UNSUPPORTED', 'passed over', 'resumed']],
  ['progress', 150, ['passed over', 'resumed']],
  ['bounds between files', 40, ['passed over', 'resumed']],
])('a stored checkpoint with harm to its %s gives an error or a run', async (harm, rounds, outcomes) => {
  const random = seeded(1);
  const seen = new Set();
  for (let round = 0; round < rounds; round++) seen.add(await resumeFrom(storeOf(harmed(random, HARMS[harm]))));
  expect([...seen].sort()).toEqual(outcomes);
});

test('a manifest cannot multiply the memory that reading takes by repeating a chunk', async () => {
  const { manifest, tensors } = openFixture();
  manifest.chunks.push(...Array(5000).fill(manifest.chunks[1]));
  expect(await resumeFrom(storeOf({ manifest, tensors }))).toBe('passed over');
});

test('a harmed exported file is refused with nothing stored, or imported whole', async () => {
  const random = seeded(2);
  const anywhere = () => Math.floor(random() * ARCHIVE.length);
  const makers = [
    () => ARCHIVE.subarray(0, anywhere()),
    () => Uint8Array.from(ARCHIVE).with(anywhere(), 256 * random()),
    () => joinFile(mutate(random, splitFile(ARCHIVE).header), splitFile(ARCHIVE).body),
    () => {
      const { manifest, tensors } = harmed(random, pick(random, Object.values(HARMS)));
      return encodeTensors(tensors, { [MANIFEST_KEY]: signManifest(manifest) });
    },
  ];
  const seen = new Set();
  for (let round = 0; round < 80; round++) {
    const store = new MemoryStore();
    const outcome = await checkpoints.import(makers[round % makers.length](), { store }).then(() => 'imported', codeOf);
    seen.add(outcome === 'UNSUPPORTED' ? 'BAD_FILE' : outcome);
    if (outcome === 'imported') expect(await resumeFrom(store)).toMatch(/^(resumed|passed over|CHECKPOINT_MISMATCH)$/);
    else expect(store.files.size).toBe(0);
  }
  expect([...seen].sort()).toEqual(['BAD_FILE', 'imported']);
});

test('a model file is not taken for a checkpoint', async () => {
  const refusal = { code: 'BAD_FILE', message: expect.stringContaining('is not a checkpoint') };
  await expect(checkpoints.import(await model.save(), { store: new MemoryStore() })).rejects.toMatchObject(refusal);
});
