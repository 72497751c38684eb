// Fused against unfused, on a style-transfer network. SIZE, ROUNDS, THREADS and INTERPOLATION change the setting.
// The change in time is the median of those within each round.

import { inChromium } from '../in-chromium.js';

const { SIZE = 512, ROUNDS = 15, THREADS = 2, INTERPOLATION = 'nearest,bilinear' } = process.env;

const TARGETS = {
  inference: { memory: '50% less', time: 'less, aiming at 15%' },
  'training step': { memory: '20% less', time: 'no more' },
};

function compare([fused, unfused], unit, ratio = fused / unfused) {
  const change = `${Math.abs(100 * (1 - ratio)).toFixed(1)}% ${ratio <= 1 ? 'less' : 'more'}`;
  return `${fused.toFixed(1)} ${unit} fused, ${unfused.toFixed(1)} ${unit} unfused, ${change}`;
}

export default async function () {
  const setting = { size: Number(SIZE), rounds: Number(ROUNDS), threads: Number(THREADS) };
  const figures = [];
  for (const interpolation of INTERPOLATION.split(',')) {
    for (const [pass, { memory, time }] of Object.entries(TARGETS)) {
      const { bytes, milliseconds, timeRatio } = await inChromium('fusion.js', { ...setting, interpolation, pass });
      const megabytes = bytes.map((each) => each / 1e6);
      const title = `${SIZE} x ${SIZE}, ${interpolation}, ${pass}`;
      figures.push(
        { name: `${title}, activations`, value: compare(megabytes, 'MB'), target: memory },
        { name: `${title}, time`, value: compare(milliseconds, 'ms', timeRatio), target: time },
      );
    }
  }
  return figures;
}
