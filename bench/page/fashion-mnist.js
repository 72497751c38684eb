import { WORKLOADS } from './catalog.js';
import { cnn } from './models.js';

async function readIdx(name, headerBytes) {
  const { body } = await fetch(`/fashion/${name}-ubyte.gz`);
  return new Uint8Array(
    await new Response(body.pipeThrough(new DecompressionStream('gzip'))).arrayBuffer(),
    headerBytes,
  );
}

export const readSplit = async (split) => ({
  x: await readIdx(`${split}-images-idx3`, 16),
  y: await readIdx(`${split}-labels-idx1`, 8),
});

export default async function () {
  const model = await cnn(WORKLOADS.cnn.sizes, { seed: 1 });
  await model.fit(await readSplit('train'), {
    loss: 'crossEntropy',
    optimizer: { type: 'adam', learningRate: 1e-3 },
    batchSize: 64,
  });
  return model.evaluate(await readSplit('t10k'));
}
