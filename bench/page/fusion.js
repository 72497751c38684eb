import { median } from './statistics.js';
import { noise, PASSES, styleTransfer } from './style-transfer.js';

/** Fused and unfused take turns, and turns to go first, so that a machine that drifts is fair to both. */
export default async function ({ pass, rounds, ...network }) {
  const image = noise(network.size);
  const sides = [];
  for (const fuse of [true, false]) {
    const model = await styleTransfer({ ...network, fuse });
    await PASSES[pass](model, image);
    sides.push({ model, times: [] });
  }
  for (let round = 0; round < rounds; round++) {
    for (const { model, times } of round % 2 === 0 ? sides : sides.toReversed()) {
      const start = performance.now();
      await PASSES[pass](model, image);
      times.push(performance.now() - start);
    }
  }
  const [fused, unfused] = sides;
  return {
    bytes: await Promise.all(sides.map(async ({ model }) => (await model.memory()).activationBytes)),
    milliseconds: sides.map(({ times }) => median(times)),
    timeRatio: median(fused.times.map((time, round) => time / unfused.times[round])),
  };
}
