import { describe, WasmTrainError } from '../../base/errors.js';
import type { Config, ImageFamily } from './family.js';
import { mobileNetV3 } from './mobilenet-v3.js';
import { resnet } from './resnet.js';
import { vit } from './vit.js';

const FAMILIES = [resnet, mobileNetV3, vit];

export function familyOf(config: Config, source: string): ImageFamily {
  const family = FAMILIES.find((each) => each.matches(config));
  if (family) return family;
  const architecture = describe(config.architecture ?? config.model_type);
  const known = FAMILIES.map(({ title }) => title).join('; ');
  throw new WasmTrainError(
    'UNSUPPORTED',
    `"${source}" has the architecture ${architecture}. Choose one of these: ${known}.`,
  );
}
