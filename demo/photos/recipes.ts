// The runs that this tab offers. Each has a checkpoint of its own name, which is how a reloaded page knows what to resume.

import { checkpoints, type CheckpointInfo } from 'wasmtrain';
import type { TrainingControls } from 'wasmtrain/ui';
import { ImageClassifier, type ImageFitOptions } from 'wasmtrain/vision';

export interface Recipe {
  name: string;
  model: string;
  /** How much there is to download. */
  megabytes?: number;
  open(controls: TrainingControls): Promise<ImageClassifier>;
  options?: ImageFitOptions;
}

/** Set VITE_HUB_URL when building to take models from a mirror of the hub. */
const hubUrl = import.meta.env.VITE_HUB_URL as string | undefined;

function pretrained(id: string): Recipe['open'] {
  return ({ signal, onProgress }) => ImageClassifier.fromPretrained(id, { signal, onProgress, hubUrl });
}

const fromNothing = () => ImageClassifier.create({ size: 32, seed: 1 });

export const SAMPLE: Recipe = {
  name: 'photos-shapes',
  model: 'Tiny CNN',
  open: fromNothing,
  options: { epochs: 20, augment: false, schedule: 'cosine' },
};

export const FOR_OWN_PHOTOS: Recipe[] = [
  {
    name: 'photos-mobilenet',
    model: 'MobileNetV3',
    megabytes: 10,
    open: pretrained('timm/mobilenetv3_small_100.lamb_in1k'),
  },
  { name: 'photos-resnet', model: 'ResNet-18', megabytes: 47, open: pretrained('timm/resnet18.a1_in1k') },
  { name: 'photos-small', model: 'Tiny CNN', open: fromNothing },
];

export function titleOf(recipe: Recipe): string {
  return `${recipe.model} on ${recipe === SAMPLE ? 'drawn shapes' : 'your photos'}`;
}

/** This tab's checkpoints, the latest first. */
export async function savedRuns(): Promise<{ recipe: Recipe; saved: CheckpointInfo }[]> {
  return (await checkpoints.list()).flatMap((saved) => {
    const recipe = [SAMPLE, ...FOR_OWN_PHOTOS].find(({ name }) => name === saved.name);
    return recipe ? { recipe, saved } : [];
  });
}
