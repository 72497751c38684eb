// Convolution, pooling, resizing and padding, all channels-first.

import { WasmTrainError } from '../../../../base/errors.js';
import { OPEN } from '../../../../base/shape.js';
import type { Rule, Site } from '../site.js';
import { channelsFirst, range } from '../value.js';
import type { Settings, Writer } from '../writer.js';
import { FAR, slice } from './shapes.js';

export const IMAGE_ORDER = channelsFirst(3);
/** Where a channels-first batch has its height and width. */
const SIDES = [2, 3];

/** The core's numbers for them. */
const [CONSTANT, REFLECT] = [0, 1];

function onImages(write: (x: string, site: Site, writer: Writer) => string): Rule {
  return (site, writer) => ({ name: write(site.inputs[0].arranged(IMAGE_ORDER), site, writer), order: IMAGE_ORDER });
}

/** Ours are top, bottom, left and right. ONNX has both starts, and then both ends. */
function padsOf(site: Site): number[] {
  const [top, bottom, left, right] = site.numbers('padding', [0, 0, 0, 0]);
  return [top, left, bottom, right];
}

/** An odd total has its extra pixel at the end. */
function splitPads(totals: number[]): number[] {
  const halves = totals.map((total) => Math.max(0, total) / 2);
  return [...halves.map(Math.floor), ...halves.map(Math.ceil)];
}

function windowOf(site: Site, taps: number[]) {
  const [strides, dilations] = [site.numbers('strides', [1, 1]), site.numbers('dilation', [1, 1])];
  const isDilated = dilations.some((dilation) => dilation > 1);
  return {
    settings: { kernel_shape: taps, strides, dilations: isDilated ? dilations : undefined },
    /** How far the window reaches beyond one stride. */
    overlaps: taps.map((count, axis) => (count - 1) * dilations[axis] + 1 - strides[axis]),
  };
}

function slidingWindow(site: Site, taps: number[]): Settings {
  const { settings, overlaps } = windowOf(site, taps);
  if (!site.flag('same')) return { ...settings, pads: padsOf(site) };
  const { strides, dilations } = settings;
  const { dims } = site.inputs[0];
  if (strides.every((stride, axis) => stride === 1 || dims[axis] !== OPEN)) {
    const shortfalls = strides.map((stride, axis) => (stride - (dims[axis] % stride)) % stride);
    return { ...settings, pads: splitPads(overlaps.map((overlap, axis) => overlap + shortfalls[axis])) };
  }
  if (!dilations && overlaps.every((overlap) => overlap >= 0)) return { ...settings, auto_pad: 'SAME_UPPER' };
  const fault = `Layer "${site.node.name}" has padding 'same', strides and gaps in or between its windows`;
  throw new WasmTrainError(
    'UNSUPPORTED',
    `${fault}, which runtimes follow only at a fixed size. Fix the input's length.`,
  );
}

function convolve(x: string, site: Site, writer: Writer): string {
  const [{ dims: image }, { dims: weight }] = site.inputs;
  const group = image[2] / weight[1];
  return writer.node('Conv', [x, ...site.weights], { ...slidingWindow(site, weight.slice(2)), group });
}

function convolveTransposed(x: string, site: Site, writer: Writer): string {
  const { settings, overlaps } = windowOf(site, site.inputs[1].dims.slice(2));
  const edges = site.flag('same')
    ? { pads: splitPads(overlaps), output_padding: overlaps.map((overlap) => Math.max(0, -overlap)) }
    : { pads: padsOf(site), output_padding: site.numbers('outputPadding', [0, 0]) };
  return writer.node('ConvTranspose', [x, ...site.weights], { ...settings, ...edges });
}

function pool(opType: string, settingsOf: (site: Site) => Settings = () => ({})): Rule {
  return onImages((x, site, writer) =>
    site.flag('global')
      ? writer.node(`Global${opType}`, [x])
      : writer.node(opType, [x], { ...slidingWindow(site, site.numbers('size', [2, 2])), ...settingsOf(site) }),
  );
}

/** The pixel that the core takes for each one of the result. Its rounding to single precision decides ties. */
function nearestPixels(stored: number, resized: number, alignsCorners: boolean): number[] {
  const { fround, floor, min, max } = Math;
  const scale = fround(alignsCorners ? (stored - 1) / max(resized - 1, 1) : stored / resized);
  return range(resized).map((at) => min(floor(fround(fround(at * scale) + (alignsCorners ? 0.5 : 0))), stored - 1));
}

function resize(x: string, site: Site, writer: Writer): string {
  const [from, to] = [site.inputs[0].dims.slice(0, 2), site.numbers('size')];
  const [isNearest, alignsCorners] = [site.flag('nearest'), site.flag('alignCorners')];
  if (isNearest && !from.includes(OPEN)) {
    // Runtimes round otherwise, so anything but a plain repeat of pixels lists them.
    const pixels = to.map((size, axis) => nearestPixels(from[axis], size, alignsCorners));
    const repeats = pixels.every((list, axis) =>
      list.every((pixel, at) => pixel === Math.floor(at / (to[axis] / from[axis]))),
    );
    if (alignsCorners || !repeats || to.some((size, axis) => size % from[axis] !== 0)) {
      return SIDES.reduce(
        (image, axis, side) => writer.node('Gather', [image, writer.ints(pixels[side])], { axis }),
        x,
      );
    }
  }
  const sizes = writer.node('Concat', [writer.node('Shape', [x], { end: 2 }), writer.ints(to)], { axis: 0 });
  return writer.node('Resize', [x, '', '', sizes], {
    mode: isNearest ? 'nearest' : 'linear',
    coordinate_transformation_mode: alignsCorners ? 'align_corners' : isNearest ? 'asymmetric' : 'half_pixel',
    nearest_mode: alignsCorners ? 'round_prefer_ceil' : 'floor',
  });
}

function pad(x: string, site: Site, writer: Writer): string {
  const [top, left, bottom, right] = padsOf(site);
  const pads = writer.ints([0, 0, top, left, 0, 0, bottom, right]);
  const mode = site.number('mode');
  if (mode === CONSTANT) {
    // ONNX Runtime would move plain zeros into the `pads` of a MaxPool after them, which leave the maximum alone.
    const value = writer.initializer(`${writer.layer}/value`, Float32Array.of(site.number('value') || -0), []);
    return writer.node('Pad', [x, pads, value]);
  }
  if (mode === REFLECT) return writer.node('Pad', [x, pads], { mode: 'reflect' });

  // ONNX has no symmetric mode, so the margins are slices that run backwards.
  function mirror(image: string, axis: number, before: number, after: number): string {
    const head = before > 0 ? [slice(writer, image, axis, before - 1, -FAR, -1)] : [];
    const tail = after > 0 ? [slice(writer, image, axis, -1, -1 - after, -1)] : [];
    return writer.node('Concat', [...head, image, ...tail], { axis });
  }
  return mirror(mirror(x, SIDES[0], top, bottom), SIDES[1], left, right);
}

export const IMAGES: Record<string, Rule> = {
  conv2d: onImages(convolve),
  conv2dTranspose: onImages(convolveTransposed),
  maxPool2d: pool('MaxPool'),
  averagePool2d: pool('AveragePool', (site) => ({
    count_include_pad: Number(!site.flag('same') && !site.flag('skipsPadding')),
  })),
  resize: onImages(resize),
  pad: onImages(pad),
};
