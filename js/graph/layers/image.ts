// Layers that change an image's size. Before a convolution they take no memory: it reads through them.

import { invalid } from '../../base/errors.js';
import { arrayOf, boolean, count, finite, oneOf, rule, type Rule } from '../../base/options.js';
import { margins, type Pair } from '../settings.js';
import { LayerMaker, type Layer, type LayerOptions } from './layer.js';

export interface ResizeOptions extends LayerOptions {
  height: number;
  width: number;
  /** `'bilinear'` by default, without antialiasing. */
  interpolation?: 'bilinear' | 'nearest';
  /** Lines up the centres of the corner pixels, instead of the images' edges. */
  alignCorners?: boolean;
}

export function resize(options: ResizeOptions): Layer {
  const rules = { height: count, width: count, interpolation: oneOf('bilinear', 'nearest'), alignCorners: boolean };
  const maker = new LayerMaker('resize', options, rules);
  return maker.op('resize', {
    size: [maker.required('height'), maker.required('width')],
    nearest: Number(maker.options.interpolation === 'nearest'),
    alignCorners: Number(maker.options.alignCorners ?? false),
  });
}

/** In the order of the core's numbers for them. */
const PAD_MODES = ['constant', 'reflect', 'symmetric'] as const;

export interface PadOptions extends LayerOptions {
  /** One number for every side, `[down, across]`, or `[[top, bottom], [left, right]]`. */
  padding: number | readonly [Pair, Pair];
  /** `'constant'` by default. `'reflect'` mirrors about the edge's pixels, and `'symmetric'` repeats them too. */
  mode?: (typeof PAD_MODES)[number];
  /** What `'constant'` fills with: 0 by default. */
  value?: number;
}

const twoAxes = rule<unknown[]>(
  'a number, [down, across] or [[top, bottom], [left, right]]',
  (value) => (value as unknown[]).length === 2,
);

const sides: Rule<number[]> = (value, name) =>
  Array.isArray(value)
    ? arrayOf(margins)(twoAxes(value, name), name).flat()
    : [...margins(value, name), ...margins(value, name)];

export function pad(options: PadOptions): Layer {
  const maker = new LayerMaker('pad', options, { padding: sides, mode: oneOf(...PAD_MODES), value: finite });
  const { mode = 'constant', value = 0 } = maker.options;
  if (mode !== 'constant' && value !== 0) {
    throw invalid(`layers.pad takes a value only in the mode "constant", but its mode is "${mode}".`);
  }
  return maker.op('pad', { padding: maker.required('padding'), mode: PAD_MODES.indexOf(mode), value });
}
