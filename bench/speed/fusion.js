// Fused against unfused, on a style-transfer network. SIZE, ROUNDS, THREADS and INTERPOLATION change the setting.

import { inChromium } from '../in-chromium.js';

const { SIZE = 512, ROUNDS = 7, THREADS = 2, INTERPOLATION = 'nearest,bilinear' } = process.env;

const TARGETS = {
  inference: { memory: '50% less', time: 'less, aiming at 15%' },
  'training step': { memory: '20% less', time: 'no more' },
};

function compare(fused, unfused, unit) {
  const change = `${Math.abs(100 * (1 - fused / unfused)).toFixed(1)}% ${fused <= unfused ? 'less' : 'more'}`;
  return `${fused.toFixed(1)} ${unit} fused, ${unfused.toFixed(1)} ${unit} unfused, ${change}`;
}

export default async function () {
  const setting = { size: Number(SIZE), rounds: Number(ROUNDS), threads: Number(THREADS) };
  const figures = [];
  for (const interpolation of INTERPOLATION.split(',')) {
    for (const [pass, { memory, time }] of Object.entries(TARGETS)) {
      const [fused, unfused] = await inChromium('fusion.js', { ...setting, interpolation, pass });
      const title = `${SIZE} x ${SIZE}, ${interpolation}, ${pass}`;
      figures.push(
        { name: `${title}, activations`, value: compare(fused.bytes / 1e6, unfused.bytes / 1e6, 'MB'), target: memory },
        { name: `${title}, time`, value: compare(fused.milliseconds, unfused.milliseconds, 'ms'), target: time },
      );
    }
  }
  return figures;
}
