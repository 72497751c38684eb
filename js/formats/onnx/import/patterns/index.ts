// Every node is lowered by itself first. Where it completes a pattern, the coarse op takes its place, and the pieces
// drop out of the graph unless something else uses them.

import { gatedActivation } from './activations.js';
import { attention } from './attention.js';
import { denseWithBias, groupsAsInstances, layerNorm, positionEmbedding } from './layers.js';
import type { Pattern } from './matching.js';

/** By the op that ends them. */
export const PATTERNS = new Map<string, Pattern[]>([
  ['Add', [denseWithBias, layerNorm, positionEmbedding]],
  ['Mul', [gatedActivation, layerNorm]],
  ['Div', [layerNorm]],
  ['MatMul', [attention]],
  ['Reshape', [groupsAsInstances]],
]);
