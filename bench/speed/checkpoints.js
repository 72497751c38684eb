import { fetchModel } from '../../tests/support/hub.js';
import { inChromium } from '../in-chromium.js';

const SAVES = 3;

export default async function () {
  await fetchModel('timm/resnet18.a1_in1k');
  const { share, longestSilence } = await inChromium('checkpoints.js', SAVES);
  return [
    {
      name: 'ResNet-18 with Adam, share of time spent on default checkpoints',
      value: `${(100 * share).toFixed(1)}%`,
      target: 'under 5%',
    },
    { name: 'Longest wait for an answer from the worker meanwhile', value: `${longestSilence.toFixed(0)} ms` },
  ];
}
