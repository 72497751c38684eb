// What every kind of pretrained model says of itself.

import type { Targets } from '../graph/lora.js';

/** What LoRA needs to know of a kind of pretrained model. */
export interface AdaptableFamily {
  /** The layers that it adapts by default. */
  loraTargets: Targets;
  /** Where Transformers' modules are no longer named as their stored weights are, the name that PEFT sees. */
  moduleName?: (name: string) => string;
}
