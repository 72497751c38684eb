import { DISTILGPT2, shakespeare, SMOLLM2, tuneInChromium } from '../../tests/support/language-models.js';

export default async function () {
  const { train, test } = shakespeare();
  const options = { tune: 'lora', maxSteps: 100, batchSize: 2, sequenceLength: 128 };
  const { before, after } = await tuneInChromium(DISTILGPT2, { train, test: test.slice(0, 16_000) }, options);
  const long = { tune: 'lora', maxSteps: 3, batchSize: 1, sequenceLength: 256 };
  const { memory } = await tuneInChromium(SMOLLM2, { train, test: test.slice(0, 1000) }, long);
  return [
    { name: `${DISTILGPT2} in Chromium, held-out perplexity before LoRA`, value: before.perplexity },
    { name: 'after 100 steps of 2 x 128 tokens', value: after.perplexity, target: 0.75 * before.perplexity },
    { name: `${SMOLLM2}, heap in MB for LoRA on 1 x 256 tokens`, value: memory.heapBytes / 1e6, target: 640 },
  ];
}
