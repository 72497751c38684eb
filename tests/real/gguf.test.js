// Every type of weight, in files that llama.cpp has quantized, against Python's `gguf` and PyTorch.

import { join } from 'node:path';
import { TextGenerator } from 'wasmtrain/text';
import { useFolders } from '../support/folders.js';
import { tokenGradients } from '../support/gradients.js';
import { shakespeare } from '../support/language-models.js';
import { convert, quantize, saveBlob } from '../support/llama-cpp.js';
import { relativeError, tensorsApart } from '../support/numbers.js';
import { runPython } from '../support/python.js';

/** Rows of 256 take the K types, and rows of 288 fall back on others. */
const config = {
  model_type: 'llama',
  vocab_size: 640,
  hidden_size: 256,
  intermediate_size: 288,
  num_hidden_layers: 3,
  num_attention_heads: 4,
  num_key_value_heads: 2,
  max_position_embeddings: 256,
};
const THEIRS = ['F16', 'BF16', 'Q8_0', 'Q4_0', 'Q4_1', 'Q5_0', 'Q5_1', 'Q4_K_M', 'Q5_K_M', 'Q6_K'];
const OURS = ['f16', 'q8_0', 'q4_0', 'q4_k_m'];

const newFolder = useFolders();
let made, paths, read;

beforeAll(async () => {
  const text = shakespeare().train.slice(0, 60000);
  const given = { tokenizer: 'smollm', config, folder: newFolder(), adapter: newFolder() };
  const request = { cases: [given], text, sample: text.slice(0, 90) };
  made = { ...given, ...(await runPython(new URL('decoders.py', import.meta.url), request))[0] };

  paths = { F32: await convert(made.folder, join(newFolder(), 'model.gguf'), 'smollm') };
  for (const type of THEIRS) paths[type] = await quantize(paths.F32, type);
  const writer = await TextGenerator.fromPretrained(made.folder);
  for (const type of OURS)
    paths[type] = await saveBlob(join(newFolder(), 'ours.gguf'), await writer.exportGguf({ quantize: type }));
  await writer.dispose();
  const { folder, adapter, ids } = made;
  read = await runPython(new URL('gguf_values.py', import.meta.url), { folder, adapter, ids, paths });
});

test('the files hold every type between them', () => {
  const types = new Set(THEIRS.flatMap((type) => Object.values(read[type].types)));
  expect([...types].sort()).toEqual('BF16 F16 F32 Q4_0 Q4_1 Q4_K Q5_0 Q5_1 Q5_K Q6_K Q8_0'.split(' '));
});

test.each([...THEIRS, ...OURS])(
  "%s unpacks to the same values, and gives PyTorch's loss and LoRA gradients",
  async (type) => {
    const expected = read[type];
    const writer = await TextGenerator.fromPretrained(paths[type]);
    expect(tensorsApart(await writer.model.getWeights(), expected.weights, 0)).toEqual({});
    await writer.loadAdapter(made.adapter);
    const { loss, gradients } = await tokenGradients(writer.model, made.ids, Object.keys(expected.gradients));
    expect(loss).toBeCloseTo(expected.loss, 4);
    expect(Object.keys(gradients)).toHaveLength(42);
    expect(tensorsApart(gradients, expected.gradients, 1e-4)).toEqual({});
    await writer.dispose();
  },
);

test.each(OURS)("our %s has llama.cpp's types, and no tensor is 1%% further from its values", (type) => {
  const [ours, theirs] = [read[type], read[type.toUpperCase()]];
  expect(ours.types).toEqual(theirs.types);
  for (const [name, exact] of Object.entries(read.F32.weights)) {
    expect(relativeError(ours.weights[name], exact)).toBeLessThanOrEqual(
      1.01 * relativeError(theirs.weights[name], exact),
    );
  }
});

test.each(OURS.slice(1))('`quantize: %s` gives the weights of that export', async (type) => {
  const writer = await TextGenerator.fromPretrained(made.folder, { quantize: type });
  expect(tensorsApart(await writer.model.getWeights(), read[type].weights, 0)).toEqual({});
  await writer.dispose();
});
