// Every op that we import, by its name in ONNX. docs/onnx.md lists them.

import type { Lowering } from '../context.js';
import { CONVOLUTIONS } from './convolutions.js';
import { ELEMENTWISE } from './elementwise.js';
import { INDEXING } from './indexing.js';
import { NORMS } from './norms.js';
import { pad } from './pad.js';
import { POOLS } from './pools.js';
import { PRODUCTS } from './products.js';
import { REDUCTIONS } from './reductions.js';
import { resize } from './resize.js';
import { SHAPES } from './shapes.js';

const FAMILIES = [ELEMENTWISE, SHAPES, INDEXING, REDUCTIONS, PRODUCTS, NORMS, CONVOLUTIONS, POOLS];

export const LOWERINGS = new Map<string, Lowering>([
  ...FAMILIES.flatMap((family) => Object.entries(family)),
  ['Pad', pad],
  ['Resize', resize],
]);
