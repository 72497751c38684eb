import type { Tensor } from '../../graph/tensor.js';
import type { ModelConfig } from '../config.js';
import type { Family } from '../family.js';

/** A kind of pretrained text encoder. Its layers have the names of the hub's tensors. */
export interface EncoderFamily extends Family {
  /** A row for each token. `mask` is 0 for padding. */
  encode(ids: Tensor, mask: Tensor, config: ModelConfig): Tensor;
  /** What the family's own classifier makes of those rows, up to its last layer. */
  summarize(rows: Tensor, config: ModelConfig): Tensor;
}
