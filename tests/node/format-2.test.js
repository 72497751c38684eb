// Stored tasks with quantized weights and two adapters. Those that leave their base out pin the quantizer's results.

import { readFileSync } from 'node:fs';
import { TextGenerator } from 'wasmtrain/text';
import { useGenerators } from '../support/generators.js';

const read = (file) => readFileSync(new URL(`../fixtures/format-2/${file}`, import.meta.url));
const { kept, folderOf } = useGenerators();

test.each(Object.entries(JSON.parse(read('losses.json'))))('the stored task "%s" opens whole', async (name, losses) => {
  const writer = await kept(TextGenerator.load(read(`${name}.safetensors`), { base: folderOf('llama', 256) }));
  for (const [adapter, loss] of Object.entries(losses)) {
    await writer.useAdapter(adapter);
    expect((await writer.evaluate('the quick brown fox')).loss).toBeCloseTo(loss, 4);
  }
});
