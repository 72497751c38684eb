import { setTimeout as sleep } from 'node:timers/promises';
import { layers, WasmTrainError } from 'wasmtrain';
import { noise, PASSES, styleTransfer } from '../../bench/page/style-transfer.js';
import { stack } from '../support/small-models.js';

const SIZE = 512;

/** A pass takes all its memory as it starts, so it need not finish. */
async function activationBytes(pass, fuse) {
  const model = await styleTransfer({ size: SIZE, fuse, threads: 1 });
  const controller = new AbortController();
  let hasEnded = false;
  const running = PASSES[pass](model, noise(SIZE), controller.signal)
    .catch((error) => error)
    .finally(() => (hasEnded = true));
  try {
    while (!hasEnded && (await model.memory()).activationBytes === 0) await sleep(10);
    controller.abort();
    const outcome = await running;
    if (outcome instanceof WasmTrainError) throw outcome;
    return (await model.memory()).activationBytes;
  } finally {
    await model.dispose();
  }
}

test.each([
  ['inference', 50],
  ['training step', 20],
])('for style transfer at 512 x 512, fusion cuts the activations of %s by %d%% or more', async (pass, percent) => {
  const [fused, unfused] = [await activationBytes(pass, true), await activationBytes(pass, false)];
  // No plan can do without one layer of 32 channels.
  expect(fused).toBeGreaterThan(SIZE * SIZE * 32 * 4);
  expect(100 * (1 - fused / unfused)).toBeGreaterThanOrEqual(percent);
});

const resize = (interpolation) => layers.resize({ height: 64, width: 64, interpolation });
const pad = (mode, value) => layers.pad({ padding: 16, mode, value });

test.each([
  ['bilinear resize and symmetric pad', [resize('bilinear'), pad('symmetric')]],
  ['nearest resize', [resize('nearest')]],
  ['reflect pad', [pad('reflect')]],
  ['constant pad', [pad('constant', 1)]],
])('in training, the result of a %s before a convolution never exists', async (_, resampling) => {
  const [before, after] = [32, 1].map((filters) => layers.conv2d({ filters, kernelSize: 1 }));
  const bytesWith = async (fuse) => {
    const model = await stack([32, 32, 1], [before, ...resampling, after, layers.globalAveragePool2d()], { fuse });
    await model.trainStep({ x: new Float32Array(32 * 32), y: [0] }, { loss: 'mse' });
    return (await model.memory()).activationBytes;
  };
  const resultBytes = 64 * 64 * 32 * 4;
  expect(await bytesWith(true)).toBeLessThan(resultBytes);
  expect(await bytesWith(false)).toBeGreaterThan(resultBytes);
});
