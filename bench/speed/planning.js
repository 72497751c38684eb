import { inChromium } from '../in-chromium.js';

export default async function () {
  const figures = [];
  for (const isolated of [true, false]) {
    const { mode, depths, times, p95 } = await inChromium('planning.js', undefined, { isolated });
    const spent = depths.map((depth, index) => `${times[index].toFixed(1)} ms for ${depth} layers`).join(', ');
    figures.push(
      { name: `GPT, planning (${spent})`, value: times[1] / times[0], target: '12 or less' },
      {
        name: `GPT of ${depths[0]} layers, abort during planning by ${mode}, p95 in ms`,
        value: p95,
        target: `${isolated ? 5 : 16} or less`,
      },
    );
  }
  return figures;
}
