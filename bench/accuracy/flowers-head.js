import { tuneOnFlowers } from '../../tests/support/flowers.js';

export default async function () {
  const { accuracy } = await tuneOnFlowers('timm/resnet18.a1_in1k');
  return [{ name: 'ResNet-18 in Chromium with default options, test accuracy', value: accuracy, target: 0.8 }];
}
