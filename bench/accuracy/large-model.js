// It downloads 3.4 GB.

import { shakespeare, tuneInChromium } from '../../tests/support/language-models.js';

const ID = 'HuggingFaceTB/SmolLM2-1.7B-Instruct';

export default async function () {
  const text = shakespeare().train.slice(0, 1600);
  const options = { sequenceLength: 256, batchSize: 1, shuffle: false, maxSteps: 2, memoryLimit: 1.6e9 };
  const data = { train: text, test: text.slice(0, 200) };
  const { before, after, memory } = await tuneInChromium(ID, data, options, { quantize: 'q4_0' });
  return [
    { name: `${ID} in q4_0, MB of weights`, value: memory.weightBytes / 1e6 },
    { name: 'MB of heap, after two steps of 256 tokens', value: memory.heapBytes / 1e6, target: 1600 },
    { name: 'loss on their text', value: `${before.loss.toFixed(3)} before, ${after.loss.toFixed(3)} after` },
  ];
}
