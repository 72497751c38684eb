import type { Rule } from '../context.js';
import { attention } from './attention.js';
import { ELEMENTWISE } from './elementwise.js';
import { IMAGES } from './images.js';
import { NORMS } from './norms.js';
import { PRODUCTS } from './products.js';
import { RECURRENT } from './recurrent.js';
import { SHAPES } from './shapes.js';

/** A rule for each op of src/ops/table.c, but for those that only losses and accuracies are made of. */
export const RULES = new Map<string, Rule>(
  Object.entries({ ...ELEMENTWISE, ...IMAGES, ...NORMS, ...PRODUCTS, ...RECURRENT, ...SHAPES, attention }),
);
