// Generators over quantized weights. tests/real/gguf.test.js compares the numbers with other programs'.

import { loadModel } from 'wasmtrain';
import { TextGenerator } from 'wasmtrain/text';
import { writeFiles } from '../support/folders.js';
import { refusal, useGenerators } from '../support/generators.js';
import { relativeError } from '../support/numbers.js';
import { splitFile } from '../support/safetensors.js';
import { idsOf } from '../support/tiny-language-models.js';

const TEXT = 'the quick brown fox jumps over the lazy dog. '.repeat(4);
const QUERY = 'model.layers.0.self_attn.q_proj.weight';
const x = [idsOf('the quick')];

const { newFolder, kept, open, folderOf } = useGenerators();
let folder;
// Its rows of 256 take the K types, and those of 384 do not.
beforeAll(() => void (folder = folderOf('llama', 256)));

const logits = (writer) => writer.model.predict(x);
const headerOf = (file) => JSON.parse(splitFile(file).header.__metadata__.wasmtrain);

describe.each([
  ['q8_0', 0.55],
  ['q4_0', 0.31],
  ['q4_k_m', 0.36],
])('%s', (quantize, share) => {
  test('takes that share of the memory, and trains and writes as its values do in float32', async () => {
    const small = await open(folder, { quantize });
    const [own, plain] = [await small.model.memory(), await (await open(folder)).model.memory()];
    expect(own.weightBytes / plain.weightBytes).toBeLessThan(share);

    const wide = await open(writeFiles(newFolder(), await small.exportPretrained()));
    for (const writer of [small, wide]) await writer.fit(TEXT, { maxSteps: 3 });
    expect(await small.model.getWeights()).toEqual(await wide.model.getWeights());
    const greedy = { temperature: 0, maxNewTokens: 12 };
    expect(await small.generate('the', greedy)).toBe(await wide.generate('the', greedy));
    expect((await small.model.memory()).weightBytes).toBeLessThan(1.1 * own.weightBytes);
  });

  test('is saved in its own types, whole or by reference', async () => {
    const writer = await open(folder, { quantize });
    await writer.fit(TEXT, { maxSteps: 2 });
    const whole = await writer.save();
    expect(whole.length).toBeLessThan(1.1 * (await writer.model.memory()).weightBytes);
    for (const file of [whole, await writer.save({ base: 'reference' })]) {
      const again = await kept(TextGenerator.load(file));
      expect(await logits(again)).toEqual(await logits(writer));
      expect((await again.model.memory()).weightBytes).toBe((await writer.model.memory()).weightBytes);
    }
    expect(await (await kept(loadModel(await writer.model.save()))).predict(x)).toEqual(await logits(writer));
  });
});

test('only a file with new types has the new version', async () => {
  expect(headerOf(await (await open(folder)).save()).version).toBe(1);
  expect(headerOf(await (await open(folder, { quantize: 'q4_0' })).save())).toMatchObject({
    version: 2,
    types: { [QUERY]: 'q4_0', 'lm_head.weight': 'q6_k' },
  });
});

test('a run that is cancelled resumes with the same bits, on any threads, and only over the same types', async () => {
  const options = { maxSteps: 6, checkpoint: { name: 'run', store: newFolder() } };
  const controller = new AbortController();
  const stopping = { ...options, signal: controller.signal, onEpoch: () => controller.abort(new Error('Enough')) };
  await expect((await open(folder, { quantize: 'q4_k_m' })).fit(TEXT, stopping)).rejects.toThrow('Enough');
  const other = await open(folder, { quantize: 'q8_0' });
  await expect(other.fit(TEXT, options)).rejects.toMatchObject({ code: 'CHECKPOINT_MISMATCH' });

  const resumed = await open(folder, { quantize: 'q4_k_m', threads: 2 });
  const { resumedFrom } = await resumed.fit(TEXT, options);
  expect(resumedFrom > 0 && resumedFrom < 6).toBe(true);
  const unbroken = await open(folder, { quantize: 'q4_k_m' });
  await unbroken.fit(TEXT, { maxSteps: 6 });
  expect(await logits(resumed)).toEqual(await logits(unbroken));
});

test('replicas get the same blocks', async () => {
  const losses = [];
  for (const replicas of [undefined, 2]) {
    const writer = await open(folder, { quantize: 'q4_k_m' });
    await writer.fit(TEXT, { maxSteps: 1, replicas, onStep: ({ loss }) => losses.push(loss) });
  }
  expect(losses[1]).toBeCloseTo(losses[0], 5);
});

test('a weight that is set, thawed or merged becomes float32, and loses nothing', async () => {
  const writer = await open(folder, { quantize: 'q4_0' });
  await logits(writer);
  const given = { data: Float32Array.from({ length: 256 * 256 }, (_, at) => Math.sin(at) / 9), shape: [256, 256] };
  await writer.model.setWeights({ [QUERY]: given });
  expect((await writer.model.getWeights())[QUERY]).toEqual(given);

  await writer.fit(TEXT, { maxSteps: 2 });
  const adapted = await logits(writer);
  await writer.mergeAdapter();
  expect(relativeError(await logits(writer), adapted)).toBeLessThan(1e-3);
  const { loss } = await writer.evaluate(TEXT);
  await writer.fit(TEXT, { tune: 'all', maxSteps: 2 });
  expect((await writer.evaluate(TEXT)).loss).toBeLessThan(loss);
});

test.each([
  ['q4_0', undefined, false],
  ['q4_k_m', undefined, false],
  ['q4_0', 'q4_k_m', false],
  ['q4_0', undefined, true],
  [undefined, undefined, false],
])(
  'a change far below the rounding of %s survives an export as %s (merged first: %s)',
  async (base, quantize, merges) => {
    const writer = await open(folder, { quantize: base });
    const name = 'model.layers.0.mlp.down_proj.weight';
    const weightOf = async (task) => (await task.model.getWeights())[name].data;
    const before = await weightOf(await open(await writer.exportGguf({ quantize })));
    const own = await weightOf(writer);
    const optimizer = { learningRate: base ? 4e-3 : 3e-4 };
    await writer.fit(TEXT, { lora: { targetModules: ['down_proj'] }, maxSteps: 2, optimizer });
    const change = (await weightOf(await open(await writer.exportGguf({ quantize: 'f32' })))).map(
      (value, at) => value - own[at],
    );
    if (merges) await writer.mergeAdapter();
    const after = await weightOf(await open(await writer.exportGguf({ quantize })));

    const along = (values) => values.reduce((sum, value, at) => sum + value * change[at], 0);
    expect(Math.sqrt(along(change) / change.length)).toBeLessThan(base ? 3e-3 : 2e-4);
    expect(Math.abs(along(after.map((value, at) => value - before[at])) / along(change) - 1)).toBeLessThan(0.2);
  },
);

test("GPT-2's transposed matrices are quantized too, and rows of no whole block are not", async () => {
  const gpt2 = folderOf('gpt2', 64);
  const [plain, small] = [await open(gpt2), await open(gpt2, { quantize: 'q8_0' })];
  expect(relativeError(await logits(small), await logits(plain))).toBeLessThan(0.02);
  expect((await small.model.memory()).weightBytes).toBeLessThan(0.4 * (await plain.model.memory()).weightBytes);
  const greedy = { temperature: 0, maxNewTokens: 12 };
  const wide = await open(writeFiles(newFolder(), await small.exportPretrained()));
  expect(await small.generate('the', greedy)).toBe(await wide.generate('the', greedy));
  expect(relativeError(await logits(await open(await small.exportGguf())), await logits(small))).toBeLessThan(0.02);

  const narrow = folderOf('llama', 24);
  expect(await logits(await open(narrow, { quantize: 'q4_0' }))).toEqual(await logits(await open(narrow)));
});

test('a type that is not offered is refused', async () => {
  await expect(open(folder, { quantize: 'q2_k' })).rejects.toMatchObject(refusal('INVALID_ARGUMENT', '"q4_k_m"'));
});
