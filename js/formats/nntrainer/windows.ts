// The strides and padding of convolution and pooling.

import type { Attributes } from '../../graph/spec.js';
import type { LayerContext } from './context.js';
import { listOf, pair, whole, type Parser } from './parsers.js';

const sides = listOf(whole, [1, 2, 4]);

/** Top, bottom, left and right. */
const padding: Parser<number[] | 'same'> = {
  expected: `valid, same, or ${sides.expected}`,
  read(text) {
    if (text === 'same') return text;
    const given = sides.read(text === 'valid' ? '0' : text);
    return given && [0, 1, 2, 3].map((side) => given[Math.floor((side * given.length) / 4)]);
  },
};

/** The op's attributes, and the height and width of its output. */
export function placeWindow(
  ctx: LayerContext,
  taps: number[],
  dilation = [1, 1],
): { attributes: Attributes; size: number[] } {
  const { section } = ctx;
  const strides = section.get('stride', pair) ?? [1, 1];
  const pads = section.get('padding', padding) ?? [0, 0, 0, 0];
  const image = ctx.input.dims.slice(1);
  const size = image.map((length, axis) => {
    if (pads === 'same') return Math.ceil(length / strides[axis]);
    const reach = (taps[axis] - 1) * dilation[axis] + 1;
    return Math.floor((length + pads[2 * axis] + pads[2 * axis + 1] - reach) / strides[axis]) + 1;
  });
  if (size.some((length) => length < 1)) {
    throw section.error(`its window of ${taps.join(' x ')} does not fit an input of ${image.join(' x ')}`);
  }
  return { attributes: { strides, dilation, ...(pads === 'same' ? { same: 1 } : { padding: pads }) }, size };
}
