// How an exported graph meets the program that runs it.

import { OPEN } from '../../../base/shape.js';
import type { InputSpec } from '../../../graph/spec.js';
import { DATA_TYPES } from '../messages.js';
import { channelsFirst, type Storage } from './value.js';
import type { Writer } from './writer.js';

export interface Conventions {
  /** The name of the first axis. */
  batch: string;
  /** Declares an input, and says where its values are. */
  input(spec: InputSpec, writer: Writer): Storage;
  /** In the place of the model's own name for its one output. */
  output?: string;
  hasCache?: boolean;
}

const named = (shape: number[]) => shape.map((size) => (size === OPEN ? 'length' : size));

/** What `predict` takes and gives. */
export const AS_PREDICT: Conventions = {
  batch: 'batch',
  input: ({ name, dtype, shape }, writer) => ({
    name: writer.input(name, dtype === 'int32' ? DATA_TYPES.int64 : DATA_TYPES.float32, named(shape)),
  }),
};

/** Photos are channels-first, and a mask is of whole numbers. */
export const TRANSFORMERS_JS: Conventions = {
  batch: 'batch_size',
  output: 'logits',
  input({ name, dtype, shape }, writer) {
    if (shape.length === 3) {
      const order = channelsFirst(3);
      const dims = order.map((axis) => shape[axis]);
      return { name: writer.input('pixel_values', DATA_TYPES.float32, dims), order };
    }
    const given = writer.input(name, DATA_TYPES.int64, named(shape));
    return { name: dtype === 'int32' ? given : writer.node('Cast', [given], { to: DATA_TYPES.float32 }) };
  },
};
