// The runs that this tab offers. Each has a checkpoint of its own name, which is how a reloaded page knows what to resume.

import type { TrainingControls } from 'wasmtrain/ui';
import { ImageClassifier, type ImageFitOptions } from 'wasmtrain/vision';

export interface Recipe {
  name: string;
  title: string;
  open(controls: TrainingControls): Promise<ImageClassifier>;
  options?: ImageFitOptions;
}

function pretrained(id: string): Recipe['open'] {
  return ({ signal, onProgress }) => ImageClassifier.fromPretrained(id, { signal, onProgress });
}

const fromNothing = () => ImageClassifier.create({ size: 32, seed: 1 });

export const SAMPLE: Recipe = {
  name: 'photos-shapes',
  title: 'Drawn shapes',
  open: fromNothing,
  options: { epochs: 20, augment: false, schedule: 'cosine' },
};

export const FOR_OWN_PHOTOS: Recipe[] = [
  { name: 'photos-mobilenet', title: 'MobileNetV3 (10 MB)', open: pretrained('timm/mobilenetv3_small_100.lamb_in1k') },
  { name: 'photos-resnet', title: 'ResNet-18 (47 MB)', open: pretrained('timm/resnet18.a1_in1k') },
  { name: 'photos-small', title: 'Tiny, from scratch', open: fromNothing },
];
