import { samplesOf } from '../page/catalog.js';

/** One batch, with the targets in one row. The pixels are noise, so a new shape is all that channels-first takes. */
export function batchOf(workload, isChannelsFirst) {
  const { x, y } = samplesOf(workload, workload.batchSize);
  const [count, height, width, channels] = x.shape;
  return {
    x: isChannelsFirst && channels ? { ...x, shape: [count, channels, height, width] } : x,
    y: { ...y, shape: [y.data.length] },
  };
}
