import type { ModelChoice } from '../shell/task.js';

export const MOBILENET: ModelChoice = {
  id: 'timm/mobilenetv3_small_100.lamb_in1k',
  title: 'MobileNetV3',
  megabytes: 10,
};
export const RESNET: ModelChoice = { id: 'timm/resnet18.a1_in1k', title: 'ResNet-18', megabytes: 47 };

/** It learns from nothing. */
export const TINY_CNN: ModelChoice = { id: 'tiny-cnn', title: 'Tiny CNN' };
