import { WT_MAX_IMAGE_SIDE } from '#core';
import { invalid } from '../../base/errors.js';
import { arrayOf, boolean, finite, integerFrom, positive, record } from '../../base/options.js';

/** How a photo becomes a model's input: resized so that its shorter side is `resizeTo`, then cropped to `size`. */
export interface Preprocessing {
  size: number;
  resizeTo: number;
  keepEdges: boolean;
  stretch?: boolean;
  bicubic: boolean;
  mean: number[];
  std: number[];
}

export function readPreprocessing(given: unknown): Preprocessing {
  const fields = record(given, 'The preprocessing');
  const mean = arrayOf(finite)(fields.mean, 'mean');
  const std = arrayOf(positive)(fields.std, 'std');
  if (mean.length !== 3 || std.length !== 3) throw invalid('mean and std must have a number for each of 3 channels.');
  const size = integerFrom(1, WT_MAX_IMAGE_SIDE)(fields.size, 'The size of the input');
  return {
    size,
    resizeTo: integerFrom(size, WT_MAX_IMAGE_SIDE)(fields.resizeTo, 'The size before cropping'),
    keepEdges: boolean(fields.keepEdges, 'keepEdges'),
    stretch: boolean(fields.stretch ?? false, 'stretch'),
    bicubic: boolean(fields.bicubic, 'bicubic'),
    mean,
    std,
  };
}
