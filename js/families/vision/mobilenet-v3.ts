// MobileNetV3 (Howard et al., 2019) as timm has it.

import * as layers from '../../graph/layers/index.js';
import { ops } from '../../graph/ops.js';
import type { Activation } from '../../graph/settings.js';
import type { Tensor } from '../../graph/tensor.js';
import type { ImageFamily } from './family.js';
import { TimmLayers, timmPreprocessing } from './timm.js';

/** Each stage's number of blocks, the stride of its first, and its activation. */
type Stage = [blocks: number, stride: number, activation: Activation];

const SMALL: Stage[] = [
  [1, 2, 'relu'],
  [2, 2, 'relu'],
  [3, 2, 'hardSwish'],
  [2, 1, 'hardSwish'],
  [3, 2, 'hardSwish'],
];
const LARGE: Stage[] = [
  [1, 1, 'relu'],
  [2, 2, 'relu'],
  [3, 2, 'relu'],
  [4, 2, 'hardSwish'],
  [2, 1, 'hardSwish'],
  [3, 2, 'hardSwish'],
];

const average = (x: Tensor): Tensor => ops.mean(x, [1, 2], true);

function squeezeAndExcite(timm: TimmLayers, x: Tensor, name: string): Tensor {
  if (!timm.weights.has(`${name}.conv_reduce.weight`)) return x;
  const squeezed = timm.conv(average(x), `${name}.conv_reduce`, { activation: 'relu' });
  return ops.mul(x, timm.conv(squeezed, `${name}.conv_expand`, { activation: 'hardSigmoid' }));
}

/** The blocks of the first stage do not widen their input first. */
function block(
  timm: TimmLayers,
  x: Tensor,
  name: string,
  widens: boolean,
  stride: number,
  activation: Activation,
): Tensor {
  const [depthwiseNorm, last, lastNorm] = widens ? ['bn2', 'conv_pwl', 'bn3'] : ['bn1', 'conv_pw', 'bn2'];
  let y = widens ? timm.convNorm(x, `${name}.conv_pw`, `${name}.bn1`, { activation }) : x;
  y = timm.convNorm(y, `${name}.conv_dw`, `${name}.${depthwiseNorm}`, { stride, depthwise: true, activation });
  y = timm.convNorm(squeezeAndExcite(timm, y, `${name}.se`), `${name}.${last}`, `${name}.${lastNorm}`);

  const [, inputChannels] = timm.weights.find(`${name}.conv_pw.weight`).shape;
  return stride === 1 && inputChannels === timm.filters(`${name}.${last}`) ? ops.add(y, x) : y;
}

export const mobileNetV3: ImageFamily = {
  title: "timm's mobilenetv3_small and mobilenetv3_large",
  matches: ({ architecture }) => /^mobilenetv3_(small|large)_\d{3}$/.test(String(architecture)),
  preprocessing: timmPreprocessing,
  head: 'classifier',
  loraTargets: ['conv_pw', 'conv_pwl'],

  features(image, { architecture }, weights) {
    const timm = new TimmLayers(weights);
    const stages = String(architecture).includes('small') ? SMALL : LARGE;
    let x = timm.convNorm(image, 'conv_stem', 'bn1', { stride: 2, activation: 'hardSwish' });
    stages.forEach(([blocks, stride, activation], stage) => {
      for (let index = 0; index < blocks; index++) {
        x = block(timm, x, `blocks.${stage}.${index}`, stage > 0, index === 0 ? stride : 1, activation);
      }
    });
    const last = `blocks.${stages.length}.0`;
    x = timm.convNorm(x, `${last}.conv`, `${last}.bn1`, { activation: 'hardSwish' });
    return layers.flatten()(timm.conv(average(x), 'conv_head', { activation: 'hardSwish' }));
  },
};
