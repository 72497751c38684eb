import { setTimeout as sleep } from 'node:timers/promises';
import { WasmTrainError } from 'wasmtrain';
import { noise, PASSES, styleTransfer } from '../../bench/page/style-transfer.js';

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
