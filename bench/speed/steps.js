import { fetchModel } from '../../tests/support/hub.js';
import { inChromium } from '../in-chromium.js';

const SETUPS = [
  { isolated: true, threads: 1 },
  { isolated: true, threads: 2 },
  { isolated: false, threads: 1 },
];

export default async function () {
  await fetchModel('timm/resnet18.a1_in1k');
  const figures = [];
  for (const name of process.env.WORKLOADS?.split(',') ?? ['mlp', 'cnn', 'resnet18']) {
    for (const { isolated, threads } of SETUPS) {
      const { build, milliseconds, speed, limit } = await inChromium('steps.js', { name, threads }, { isolated });
      const share = Math.round((100 * speed) / threads / limit);
      figures.push({
        name: `${name}, ${build}, ${threads === 1 ? 'one thread' : `${threads} threads`}`,
        value: `${milliseconds.toFixed(1)} ms, ${speed.toFixed(1)} GFLOP/s, ${share}% of ${threads} x ${limit.toFixed(1)}`,
        target: name === 'cnn' && threads === 1 ? '40% or more' : undefined,
      });
    }
  }
  return figures;
}
