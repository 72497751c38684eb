import { tuneOnFlowers } from '../../tests/support/flowers.js';

const RUNS = [
  ['timm/resnet18.a1_in1k', 'lora'],
  ['timm/mobilenetv3_small_100.lamb_in1k', 'head'],
  ['timm/mobilenetv3_small_100.lamb_in1k', 'lora'],
  ['timm/mobilenetv3_small_100.lamb_in1k', 'all'],
];

export default async function () {
  const figures = [];
  for (const [id, tune] of RUNS) {
    const { accuracy } = await tuneOnFlowers(id, { tune });
    figures.push({ name: `${id} in Chromium, tune: '${tune}', test accuracy`, value: accuracy });
  }
  return figures;
}
