// SmolLM2, tuned as people would: against TRL, in little memory, and exported to other runtimes.

import { join } from 'node:path';
import { exportTransformersJs } from 'wasmtrain/onnx';
import { TextGenerator } from 'wasmtrain/text';
import { useFolders, writeFiles } from '../support/folders.js';
import { readInstructions } from '../support/instructions.js';
import { fetchLanguageModel, shakespeare, SMOLLM2, SMOLLM2_360M, tuneInChromium } from '../support/language-models.js';
import { complete, convert, saveBlob, tokenize } from '../support/llama-cpp.js';
import { runPython } from '../support/python.js';
import { decodeTensors, encodeTensors } from '../support/safetensors.js';
import { runPipeline } from '../support/transformers-js.js';

const newFolder = useFolders();

test("DPO's first steps have TRL's losses", async () => {
  const folder = await fetchLanguageModel(SMOLLM2);
  const writer = await TextGenerator.fromPretrained(folder, { seed: 1 });
  // Both start from one A, with B at zero.
  await writer.fit('One step.', { maxSteps: 1 });
  const files = await writer.exportAdapter();
  const { tensors } = decodeTensors(files['adapter_model.safetensors']);
  for (const [name, { data }] of Object.entries(tensors)) if (name.includes('lora_B')) data.fill(0);
  const adapter = writeFiles(newFolder(), { ...files, 'adapter_model.safetensors': encodeTensors(tensors) });
  await writer.loadAdapter(adapter);

  // The same pairs come again, so that the losses move far from log 2.
  const some = readInstructions('preferences').train.slice(0, 4);
  const pairs = [...some, ...some, ...some].map(({ instruction: prompt, chosen, rejected }) => ({
    prompt,
    chosen,
    rejected,
  }));
  const [beta, learningRate] = [0.2, 5e-4];
  const losses = [];
  const onStep = ({ loss }) => losses.push(loss);
  await writer.fit(pairs, { dpo: { beta }, optimizer: { learningRate }, epochs: 1, shuffle: false, onStep });
  await writer.dispose();

  const expected = await runPython(new URL('dpo_trl.py', import.meta.url), {
    folder,
    adapter,
    pairs,
    beta,
    learningRate,
  });
  expect(expected.at(-1)).toBeLessThan(0.55);
  expect(losses).toEqual(expected.map((loss) => expect.closeTo(loss, 3)));
});

describe('once it is tuned', () => {
  const question = 'Who bakes the bread?';
  const messages = [{ role: 'user', content: question }];
  const TOKENS = 24;
  let folder, writer, ours;

  beforeAll(async () => {
    folder = await fetchLanguageModel(SMOLLM2);
    writer = await TextGenerator.fromPretrained(folder, { seed: 1 });
    const answer = () => writer.generate(messages, { temperature: 0, maxNewTokens: TOKENS });
    const before = await answer();
    const lesson = [{ prompt: question, completion: 'Marta bakes 120 loaves before dawn.' }];
    await writer.fit(lesson, { maxSteps: 12, optimizer: { learningRate: 3e-3 } });
    ours = await answer();
    expect([before, ours]).toEqual([expect.not.stringContaining('Marta'), expect.stringContaining('Marta')]);
  });
  afterAll(() => writer?.dispose());

  test('llama.cpp has its tokens and its answer, from the merged file and from the adapter over a base of its own', async () => {
    const base = await convert(folder, join(newFolder(), 'base.gguf'), 'smollm');
    const adapter = join(writeFiles(newFolder(), await writer.exportAdapter({ format: 'gguf' })), 'adapter.gguf');
    expect(await complete(base, question, TOKENS, { adapter, isChat: true })).toBe(ours);
    for (const quantize of ['f32', undefined]) {
      const merged = await saveBlob(join(newFolder(), 'merged.gguf'), await writer.exportGguf({ quantize }));
      expect(await complete(merged, question, TOKENS, { isChat: true })).toBe(ours);
      const text = "<|im_start|>Привет, 世界! It's 12345  spaces,\ttabs\n\nand 🌍.";
      expect(await tokenize(merged, text)).toEqual(await tokenize(base, text));
    }
    const small = await saveBlob(join(newFolder(), 'small.gguf'), await writer.exportGguf({ quantize: 'q4_k_m' }));
    expect(await complete(small, question, TOKENS, { isChat: true })).toContain('Marta');
  });

  test('Transformers.js has its answer', async () => {
    const exported = writeFiles(newFolder(), await exportTransformersJs(writer));
    const [[{ generated_text: chat }]] = await runPipeline('text-generation', exported, [
      [messages, { max_new_tokens: TOKENS }],
    ]);
    expect(chat.at(-1)).toEqual({ role: 'assistant', content: ours });
  });
});

test('LoRA on SmolLM2-360M in 4 bits trains in Chromium within a heap of 450 MB, at a length of 256', async () => {
  const text = shakespeare().train.slice(0, 1600);
  const options = { sequenceLength: 256, batchSize: 1, shuffle: false, maxSteps: 2, memoryLimit: 450e6 };
  const data = { train: text, test: text.slice(0, 200) };
  const { before, after, memory } = await tuneInChromium(SMOLLM2_360M, data, options, { quantize: 'q4_0' });
  expect(after.loss).toBeLessThan(before.loss);
  expect(memory.weightBytes).toBeLessThan(235e6);
  expect(memory.heapBytes).toBeLessThanOrEqual(450e6);
});
