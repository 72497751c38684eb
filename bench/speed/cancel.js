import { fetchModel } from '../../tests/support/hub.js';
import { inChromium } from '../in-chromium.js';

const TRIALS = 100;

export default async function () {
  await fetchModel('timm/resnet18.a1_in1k');
  const figures = [];
  for (const isolated of [true, false]) {
    const { mode, p50, p95, worst } = await inChromium('cancel.js', TRIALS, { isolated });
    figures.push({
      name: `ResNet-18, abort to rejection by ${mode}`,
      value: `median ${p50.toFixed(1)} ms, p95 ${p95.toFixed(1)} ms, worst ${worst.toFixed(1)} ms`,
      target: `p95 of ${isolated ? 5 : 16} ms or less`,
    });
  }
  return figures;
}
