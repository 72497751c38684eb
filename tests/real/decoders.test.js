// Each family of generators, small and random: against Transformers, and exported to llama.cpp and Transformers.js.

import { join } from 'node:path';
import { exportTransformersJs } from 'wasmtrain/onnx';
import { TextGenerator } from 'wasmtrain/text';
import { useFolders, writeFiles } from '../support/folders.js';
import { tokenGradients } from '../support/gradients.js';
import { shakespeare } from '../support/language-models.js';
import { complete, quantize, saveBlob, tokenize } from '../support/llama-cpp.js';
import { largestGap, relativeError, tensorsApart } from '../support/numbers.js';
import { runPython } from '../support/python.js';
import { runPipeline } from '../support/transformers-js.js';

/** The table has more rows than the tokenizers have tokens, as Qwen's and Gemma's do. */
const SIZES = {
  vocab_size: 648,
  hidden_size: 64,
  intermediate_size: 96,
  num_hidden_layers: 2,
  num_attention_heads: 4,
  num_key_value_heads: 2,
  max_position_embeddings: 256,
};
const LLAMA_3 = { factor: 8, low_freq_factor: 1, high_freq_factor: 4, original_max_position_embeddings: 64 };
const GEMMA_ROTARY = {
  full_attention: { rope_type: 'linear', factor: 4, rope_theta: 1000 },
  sliding_attention: { rope_type: 'default', rope_theta: 100 },
};
const CASES = {
  'GPT-2': {
    tokenizer: 'gpt-2',
    config: { model_type: 'gpt2', vocab_size: 648, n_embd: 64, n_layer: 2, n_head: 4, n_positions: 256 },
  },
  'Llama 2': { tokenizer: 'llama-2', config: { model_type: 'llama', ...SIZES, attention_bias: true, mlp_bias: true } },
  'Llama 3': {
    tokenizer: 'llama-bpe',
    config: { model_type: 'llama', ...SIZES, rope_parameters: { rope_type: 'llama3', rope_theta: 500, ...LLAMA_3 } },
  },
  Qwen2: { tokenizer: 'qwen2', config: { model_type: 'qwen2', ...SIZES, tie_word_embeddings: true } },
  Qwen3: { tokenizer: 'qwen2', config: { model_type: 'qwen3', ...SIZES, head_dim: 32 } },
  'Gemma 3': {
    tokenizer: 'gemma',
    config: {
      model_type: 'gemma3_text',
      ...SIZES,
      num_hidden_layers: 7,
      head_dim: 24,
      query_pre_attn_scalar: 24,
      sliding_window: 9,
      rope_parameters: GEMMA_ROTARY,
    },
  },
};
Object.assign(CASES['GPT-2'].config, { attn_pdrop: 0, embd_pdrop: 0, resid_pdrop: 0 });

const sample = "KING HENRY:\nWe'll have  12345 of them, my lord, and THEY'RE ours.\n\nПривет 🌍\tsaid he";
const prompt = 'First Citizen:\nBefore we proceed any further, hear me speak, and';
const NEW_TOKENS = 20;
const greedy = (writer, given = prompt) => writer.generate(given, { temperature: 0, maxNewTokens: NEW_TOKENS });

const newFolder = useFolders();
const text = shakespeare().train.slice(0, 60000);
let made;

beforeAll(async () => {
  const cases = Object.values(CASES).map((each) => ({ ...each, folder: newFolder(), adapter: newFolder() }));
  const answers = await runPython(new URL('decoders.py', import.meta.url), {
    cases,
    text: `${text} 123 12345`,
    sample,
  });
  made = Object.fromEntries(Object.keys(CASES).map((name, index) => [name, { ...cases[index], ...answers[index] }]));
});

describe.each(Object.keys(CASES))('%s', (name) => {
  test("has Transformers' tokens, logits, loss and LoRA gradients", async () => {
    const expected = made[name];
    const writer = await TextGenerator.fromPretrained(expected.folder);
    await writer.loadAdapter(expected.adapter);
    expect(largestGap(await writer.model.predict([expected.ids]), expected.logits)).toBeLessThan(1e-4);
    expect((await writer.evaluate(sample)).loss).toBeCloseTo(expected.loss, 4);
    const { gradients } = await tokenGradients(writer.model, expected.ids, Object.keys(expected.gradients));
    expect(Object.keys(gradients).length).toBeGreaterThanOrEqual(16);
    expect(tensorsApart(gradients, expected.gradients, 1e-4)).toEqual({});
    await writer.dispose();
  });

  describe('once it is tuned', () => {
    let writer, base, merged, ours;

    beforeAll(async () => {
      writer = await TextGenerator.fromPretrained(made[name].folder, { seed: 1, threads: 1 });
      // Random weights would write bytes that are no text.
      await writer.fit(text, { tune: 'all', sequenceLength: 48, maxSteps: 60, optimizer: { learningRate: 3e-3 } });
      writer = await reopened(writer);
      base = await saveBlob(join(newFolder(), 'base.gguf'), await writer.exportGguf());
      const before = await greedy(writer);
      const lesson = `${prompt} then we shall all go home to the king and the queen, and tell them what we have seen there.`;
      await writer.fit(lesson, { lora: { targetModules: 'all' }, maxSteps: 40, optimizer: { learningRate: 5e-3 } });
      merged = await saveBlob(join(newFolder(), 'merged.gguf'), await writer.exportGguf());
      ours = await greedy(writer);
      expect(ours).not.toBe(before);
      expect(new Set(ours.split(' ')).size).toBeGreaterThan(5);
    });
    afterAll(() => writer?.dispose());

    async function reopened(old) {
      const folder = writeFiles(newFolder(), await old.exportPretrained());
      await old.dispose();
      return TextGenerator.fromPretrained(folder, { seed: 1, threads: 1 });
    }

    test('llama.cpp gives its tokens and its greedy text, merged or with the adapter', async () => {
      expect(await tokenize(merged, sample)).toEqual(made[name].ids);
      expect(await complete(merged, prompt, NEW_TOKENS)).toBe(ours);
      const adapter = join(writeFiles(newFolder(), await writer.exportAdapter({ format: 'gguf' })), 'adapter.gguf');
      expect(await complete(base, prompt, NEW_TOKENS, { adapter })).toBe(ours);
    });

    test('its GGUF file loads with the same tokens, logits and chat template, and is written again alike', async () => {
      const again = await TextGenerator.fromPretrained(merged, { threads: 1 });
      const x = [made[name].ids];
      expect(largestGap(await again.model.predict(x), await writer.model.predict(x))).toBeLessThan(2e-4);
      const messages = [
        { role: 'user', content: sample },
        { role: 'assistant', content: 'Yes, my lord.' },
      ];
      for (const data of [sample, [{ messages }]]) {
        expect((await again.evaluate(data)).loss).toBeCloseTo((await writer.evaluate(data)).loss, 4);
      }
      const second = await saveBlob(join(newFolder(), 'second.gguf'), await again.exportGguf());
      expect(await tokenize(second, sample)).toEqual(made[name].ids);
      await again.dispose();
    });

    test("llama.cpp's Q8_0 of it, and ours, give nearly its logits", async () => {
      const x = [made[name].ids];
      for (const source of [await quantize(merged, 'Q8_0'), await writer.exportGguf({ quantize: 'q8_0' })]) {
        const small = await TextGenerator.fromPretrained(source, { threads: 1 });
        expect(relativeError(await small.model.predict(x), await writer.model.predict(x))).toBeLessThan(0.02);
        await small.dispose();
      }
    });

    test('Transformers.js gives its greedy text, also to a batch with padding', async () => {
      const folder = writeFiles(newFolder(), await exportTransformersJs(writer));
      const options = { max_new_tokens: NEW_TOKENS };
      const calls = [
        [prompt, options],
        [[prompt, `ROMEO:\n${prompt}`], options],
      ];
      const [[alone], [[padded]]] = await runPipeline('text-generation', folder, calls);
      expect([alone.generated_text, padded.generated_text]).toEqual([prompt + ours, prompt + ours]);
    });
  });
});
