import { FASHION_MNIST } from '../../tests/support/paths.js';
import { inChromium } from '../in-chromium.js';

export default async function () {
  const steps = Number(process.env.STEPS ?? 200);
  const options = { isolated: false, mounts: { '/fashion': FASHION_MNIST } };
  const { alone, group, lossGap, resumesExactly } = await inChromium('replicas.js', { steps }, options);
  const beside = (what, unit) => ({
    value: `${(alone[what] / group[what]).toFixed(2)} times as fast (${alone[what].toFixed(1)} and ${group[what].toFixed(1)} ${unit})`,
    target: '1.5 or more',
  });
  return [
    { name: 'Fashion-MNIST CNN at batch 128 without shared memory, two replicas, a step', ...beside('step', 'ms') },
    { name: `the same, a whole fit of ${steps} steps`, ...beside('fit', 's') },
    { name: 'largest gap in the loss over 10 steps, with dropout and an uneven batch', value: lossGap, target: 1e-4 },
    { name: 'a cancelled run resumes to the same bits', value: String(resumesExactly), target: 'true' },
  ];
}
