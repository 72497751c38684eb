// What every kind of pretrained model says of itself.

import { describe, WasmTrainError } from '../base/errors.js';
import type { Targets } from '../graph/lora.js';

/** What LoRA needs to know of a kind of pretrained model. */
export interface AdaptableFamily {
  /** The layers that it adapts by default. */
  loraTargets: Targets;
  /** Where Transformers' modules are no longer named as their stored weights are, the name that PEFT sees. */
  moduleName?: (name: string) => string;
}

export type Config = Record<string, unknown>;

export interface Family extends AdaptableFamily {
  /** For the error that lists what can be loaded. */
  title: string;
  matches(config: Config): boolean;
}

/** Gives a function that finds, among `families`, the one of a config.json from `source`. */
export function familyFinder<F extends Family>(families: F[]): (config: Config, source: string) => F {
  return (config, source) => {
    const family = families.find((each) => each.matches(config));
    if (family) return family;
    const architecture = describe(config.architecture ?? config.model_type);
    const known = families.map(({ title }) => title).join('; ');
    const message = `"${source}" has the architecture ${architecture}. Choose one of these: ${known}.`;
    throw new WasmTrainError('UNSUPPORTED', message);
  };
}
