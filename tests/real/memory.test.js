import { ImageClassifier } from 'wasmtrain/vision';
import { fetchModel } from '../support/hub.js';
import { randomLabels, randomTensor, seeded } from '../support/numbers.js';

const LIMIT = 320e6;

async function trainResNet(memoryLimit) {
  const photos = await ImageClassifier.fromPretrained(await fetchModel('timm/resnet18.a1_in1k'), { seed: 1 });
  try {
    const { model } = photos;
    const random = seeded(1);
    const data = { x: randomTensor(random, [16, 224, 224, 3]), y: randomLabels(random, [16], 1000) };
    const options = { loss: 'crossEntropy', optimizer: 'adam', batchSize: 8, memoryLimit };
    await model.setTrainable(true);
    const estimate = await model.estimateMemory(options, data);
    const { steps, history } = await model.fit(data, options);
    return { steps, history, estimate, ...(await model.memory()), file: Buffer.from(await model.save()) };
  } finally {
    await photos.dispose();
  }
}

test('all of ResNet-18 trains with Adam in 320 MB, with the same bits as without a limit', async () => {
  const [free, limited] = [await trainResNet(), await trainResNet(LIMIT)];
  console.log(`Heap: ${free.heapBytes} bytes without a limit, and ${limited.heapBytes} with it`);

  expect(free.heapBytes).toBeGreaterThan(LIMIT);
  expect(limited.heapBytes).toBeLessThanOrEqual(LIMIT);
  expect([limited.steps, limited.history]).toEqual([2, free.history]);
  expect(limited.file.equals(free.file)).toBe(true);
  for (const { estimate, heapBytes } of [free, limited]) {
    expect(Math.abs(estimate.heapBytes / heapBytes - 1)).toBeLessThan(0.1);
  }
});
