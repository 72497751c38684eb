// A model's inputs and outputs, which keep the file's own layout.

import { OPEN, showShape } from '../../../base/shape.js';
import { input, type Tensor } from '../../../graph/tensor.js';
import type { ValueInfoMessage } from '../messages.js';
import { damaged, unsupported } from './refusals.js';
import { elementTypeOf, MOST_AXES } from './tensors.js';
import type { ElementType } from './values/constant.js';
import { BATCH, hasBatch, isFixed, LENGTH, range, same, show, type Shape } from './values/size.js';
import { Symbolic } from './values/symbolic.js';
import { toSymbolic, type Value } from './values/value.js';

/** An input as the file declares it. */
export interface Declared {
  name: string;
  type: ElementType;
  /** With `OPEN` for each size that has no number. */
  sizes: number[];
}

/** `sample` is the caller's shape for one sample, which goes before the file's. */
export function declare({ name = '', type }: ValueInfoMessage, sample?: number[]): Declared {
  if (!type?.tensor) throw unsupported('is no tensor');
  const declared = type.tensor.shape?.dims.map(({ value = OPEN }) => Math.max(value, OPEN));
  const sizes = sample ? [declared?.[0] ?? OPEN, ...sample] : declared;
  if (!sizes) throw unsupported('has no shape. Give that of one sample in the option inputShapes');
  if (sizes.length > MOST_AXES) throw damaged('has an impossible shape');
  if (sizes.includes(0)) throw unsupported('holds nothing');
  if (sizes.lastIndexOf(OPEN) > 1) {
    const shape = showShape(sizes);
    throw unsupported(
      `has the shape ${shape}, but only a batch and a length after it can be open. Give the shape of one sample in the option inputShapes`,
    );
  }
  return { name, type: elementTypeOf(type.tensor.elementType), sizes };
}

/**
 * How the file's tensors map to samples.
 *
 * - `batch`: the first axis of every input is the batch, whatever size the file gives it.
 * - `single`: the file is for a batch of one, which is one sample.
 * - `whole`: the file has no batch, or works across it. All that it takes is one sample.
 */
export type BatchMode = 'batch' | 'single' | 'whole';

/** The modes to try, in turn. */
export function batchModesOf(inputs: Declared[]): BatchMode[] {
  const firsts = new Set(inputs.map(({ sizes }) => sizes[0]));
  if (firsts.has(OPEN)) return ['batch'];
  if (firsts.size > 1 || inputs[0].sizes.length === 0) return ['whole'];
  return firsts.has(1) ? ['single'] : ['batch', 'whole'];
}

export function openInput({ name, type, sizes }: Declared, batchMode: BatchMode): Symbolic {
  if (batchMode === 'batch' && sizes.length === 0) throw unsupported('has no batch, as the others do');
  if (batchMode === 'whole' && sizes.includes(OPEN)) throw unsupported('has an open length, but no batch before it');
  const shape: Shape = sizes.map((size, axis) =>
    axis === 0 && batchMode === 'batch' ? BATCH : size === OPEN ? LENGTH : size,
  );
  const dims = batchMode === 'whole' ? shape : shape.slice(1);
  const tensor = input({ name, shape: dims.map((size) => (isFixed(size) ? size : null)) });
  const mask = type !== 'float' && dims.length === 1 ? { input: tensor, levels: [0, 1, 2] } : undefined;
  return Symbolic.plain(tensor, shape, true, type).with({ dims, mask });
}

/** With `forLayers`, images that the graph has channels-last stay so. */
export function closeOutput(value: Value, batchMode: BatchMode, forLayers: boolean): Tensor {
  const given = toSymbolic(value);
  const { shape, rank } = given;
  if (batchMode === 'batch' && (shape[0] !== BATCH || shape.slice(1).some(hasBatch))) {
    throw unsupported(`has the shape ${show(shape)}, which does not start with the batch`);
  }
  const isImage = forLayers && rank === 4 && same(given.order.slice(1), [2, 3, 1]);
  const axes = isImage ? [0, 2, 3, 1] : range(rank);
  const startsWithBatch = batchMode === 'batch' || (batchMode === 'single' && shape[0] === 1);
  return given
    .unrolled()
    .batched()
    .arranged(axes.slice(startsWithBatch ? 1 : 0));
}
