import { loadModel } from 'wasmtrain';
import 'wasmtrain/onnx';
import { median } from './statistics.js';
import { prepare } from './workloads.js';

/** The two take turns, and turns to go first, so that a machine that drifts is fair to both. */
export default async function ({ rounds, threads }) {
  const { model, data, stepOptions } = await prepare('resnet18', threads, 1);
  const [count, height, width, channels] = data.x.shape;
  const channelsFirst = { ...data, x: { ...data.x, shape: [count, channels, height, width] } };
  const sides = [
    { model: await loadModel('/exported/resnet18.onnx', { threads }), data: channelsFirst, times: [] },
    { model, data, times: [] },
  ];
  for (let round = 0; round <= rounds; round++) {
    for (const side of round % 2 === 0 ? sides : sides.toReversed()) {
      const start = performance.now();
      await side.model.trainStep(side.data, stepOptions);
      side.times.push(performance.now() - start);
    }
  }
  return sides.map(({ times }) => median(times.slice(1)));
}
