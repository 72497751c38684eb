import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { TextGenerator } from 'wasmtrain/text';
import { useFolders, writeFiles } from '../support/folders.js';
import { DISTILGPT2, fetchLanguageModel, shakespeare, SMOLLM2, tuneInChromium } from '../support/language-models.js';
import { largestGap, tensorsApart } from '../support/numbers.js';
import { runPython } from '../support/python.js';
import { decodeTensors } from '../support/safetensors.js';

const MODELS = [DISTILGPT2, SMOLLM2];
const texts = [
  'The old lighthouse keeper opened the door and',
  'Привет, 世界! Two  spaces,\ttabs and 🌍 all count.',
  'Hi there',
];
const messages = [
  { role: 'user', content: 'Name a colour.' },
  { role: 'assistant', content: 'Teal, I think.' },
];
/** The tables, the norms, and the attention of the first block, whose gradients pass through all the rest. */
const watched = String.raw`wte|wpe|embed_tokens|ln_|norm|\.0\.(self_)?attn`;

const newFolder = useFolders();

/** Dropout draws differ from PyTorch's. */
function withoutDropout(source) {
  const config = {
    ...JSON.parse(readFileSync(join(source, 'config.json'))),
    attn_pdrop: 0,
    embd_pdrop: 0,
    resid_pdrop: 0,
  };
  const folder = writeFiles(newFolder(), { 'config.json': JSON.stringify(config) });
  for (const name of readdirSync(source))
    if (name !== 'config.json') symlinkSync(join(source, name), join(folder, name));
  return folder;
}

describe.each(MODELS)('%s', (id) => {
  let writer, expected;

  beforeAll(async () => {
    const folder = withoutDropout(await fetchLanguageModel(id));
    expected = await runPython(new URL('language_models.py', import.meta.url), { folder, texts, messages, watched });
    writer = await TextGenerator.fromPretrained(folder);
  });
  afterAll(() => ((expected = undefined), writer?.dispose()));

  test("gives Transformers' logits", async () => {
    expect(largestGap(await writer.model.predict([expected.ids[0]]), expected.logits)).toBeLessThan(1e-3);
  });

  test('writes the same 30 tokens', async () => {
    expect(expected.greedy.count).toBe(30);
    expect(await writer.generate(texts[0], { maxNewTokens: 30, temperature: 0 })).toBe(expected.greedy.text);
  });

  if (id === SMOLLM2) {
    test('answers a conversation alike, and has the same loss on its reply', async () => {
      expect(await writer.generate(messages.slice(0, 1), { maxNewTokens: 30, temperature: 0 })).toBe(
        expected.chat.text,
      );
      expect(Math.abs((await writer.evaluate([{ messages }])).loss - expected.chat.loss)).toBeLessThan(1e-4);
    });
  }

  test("has PyTorch's loss and first gradients, with padding in the batch", async () => {
    const names = Object.keys(expected.gradients);
    expect(names.length).toBeGreaterThanOrEqual(20);
    await writer.model.setTrainable(names);
    // At so large a rate nothing of the weight is left beside the step.
    const optimizer = { type: 'sgd', learningRate: 2 ** 40 };
    const data = { x: expected.ids.map((ids) => ids.slice(0, -1)), y: expected.ids.map((ids) => ids.slice(1)) };
    const { loss } = await writer.model.trainStep(data, { loss: 'crossEntropy', optimizer });
    expect(Math.abs(loss - expected.loss)).toBeLessThan(1e-4);

    const { tensors } = decodeTensors(await writer.save({ base: 'reference' }));
    const gradients = {};
    for (const [name, { data, shape }] of Object.entries(expected.gradients)) {
      const step = tensors[name].data.subarray(0, data.length);
      gradients[name] = { data: step.map((value) => -value / optimizer.learningRate), shape };
    }
    expect(tensorsApart(gradients, expected.gradients, 1e-3)).toEqual({});
  });
});

test('LoRA on SmolLM2 trains in Chromium within a heap of 640 MB, at a length of 256', async () => {
  const text = shakespeare().train.slice(0, 1600);
  const options = { tune: 'lora', sequenceLength: 256, batchSize: 1, shuffle: false, maxSteps: 2 };
  const { before, after, memory } = await tuneInChromium(SMOLLM2, { train: text, test: text.slice(0, 200) }, options);
  expect(after.loss).toBeLessThan(before.loss);
  expect(memory.weightBytes).toBeLessThan(275e6);
  expect(memory.heapBytes).toBeLessThanOrEqual(640e6);
});
