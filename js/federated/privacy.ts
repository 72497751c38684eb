// What a server asks of a node for the sake of privacy. A round is refused unless all of that can be done.

import { describe, invalid } from '../base/errors.js';
import { positive } from '../base/options.js';
import type { TensorData } from '../base/shape.js';
import type { Instruction } from './records.js';

/** The key of Flower's strategies for client-side clipping. */
const CLIPPING_NORM = 'clipping_norm';

/** Secure aggregation, and the usual names of the settings for noise that the node itself would have to add. */
const UNMET =
  /^secagg|^(local[-_]?)?dp(fedavg)?([-_]|$)|noise[-_](multiplier|std)|privacy|^target[-_](epsilon|delta)$|^sensitivity$/i;

/** The server measures in float32, so an update stays this much under the limit. */
const MARGIN = 1e-6;

type Tensors = Record<string, TensorData>;

/** The longest update that the server takes, if it has a limit. */
export function readClippingNorm({ config, configNames, arrays }: Instruction): number | undefined {
  const unmet = [...configNames, ...Object.keys(config)].find((name) => UNMET.test(name));
  if (unmet !== undefined) {
    throw invalid(
      `The server asks for ${describe(unmet)}, a privacy setting that this node cannot meet. It can clip its update, to ${CLIPPING_NORM}.`,
    );
  }
  if (!(CLIPPING_NORM in config)) return undefined;
  if (arrays.size === 0) throw invalid(`The server sent ${CLIPPING_NORM}, but no weights to measure an update from.`);
  return positive(config[CLIPPING_NORM], `"${CLIPPING_NORM}" in the server's config`);
}

function distance(from: Tensors, to: Tensors): number {
  let squares = 0;
  for (const [name, { data }] of Object.entries(to)) {
    const start = from[name].data;
    for (let at = 0; at < data.length; at++) squares += (data[at] - start[at]) ** 2;
  }
  return Math.sqrt(squares);
}

/** Scales the whole update down to a norm of `limit`, in place, as Flower's mods do. Tells whether it was longer. */
export function clipUpdate(received: Tensors, trained: Tensors, limit: number): boolean {
  let norm = distance(received, trained);
  const isLonger = norm > limit;
  // Rounding to float32 may lengthen it again.
  for (let margin = MARGIN; norm > limit * (1 - MARGIN); margin *= 2) {
    const factor = Math.max(0, 1 - 2 * margin) * (limit / norm);
    for (const [name, { data }] of Object.entries(trained)) {
      const start = received[name].data;
      for (let at = 0; at < data.length; at++) data[at] = start[at] + (data[at] - start[at]) * factor;
    }
    norm = distance(received, trained);
  }
  return isLonger;
}
