import { FASHION_MNIST } from '../../tests/support/paths.js';
import { inChromium } from '../in-chromium.js';

export default async function () {
  const { accuracy } = await inChromium('fashion-mnist.js', undefined, { mounts: { '/fashion': FASHION_MNIST } });
  return [{ name: 'CNN in Chromium, test accuracy after one epoch', value: accuracy, target: 0.865 }];
}
