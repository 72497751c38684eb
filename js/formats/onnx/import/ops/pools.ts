// Pools that the graph's ops lack, with dilation or three axes, go one axis at a time.

import { node } from '../../../../graph/tensor.js';
import { required, type Lowering, type NodeContext } from '../context.js';
import { unsupported } from '../refusals.js';
import { range } from '../values/size.js';
import type { Symbolic } from '../values/symbolic.js';
import { countWindows, dilatedSize, mapImages, mixTaps, readPaddedWindow, readSettings } from './images.js';
import { windowAttributes, type WindowDim } from './images.js';

const MOST_LISTED_TAPS = 1 << 20;
const MOST_MAX_TAPS = 64;

interface PoolDim extends WindowDim {
  /** How much of `after` is only there for `ceil_mode`. */
  overhang: number;
}

function readPool(ctx: NodeContext): PoolDim[] {
  const { length } = required('kernel_shape', ctx.ints('kernel_shape'));
  const roundsUp = ctx.int('ceil_mode', 0);
  return readPaddedWindow(ctx, readSettings(ctx, 'kernel_shape', length, 1)).map((dim) => {
    const { size, stride, before, after } = dim;
    const room = size + before + after - dilatedSize(dim);
    const lastStart = Math.ceil(room / stride) * stride;
    const overhang = roundsUp && lastStart < size + before ? lastStart - room : 0;
    return { ...dim, after: after + overhang, overhang };
  });
}

function suitsOp(dims: WindowDim[]): boolean {
  return (
    dims.length <= 2 &&
    dims.every(({ taps, dilation, before, after }) => dilation === 1 && Math.max(before, after) < taps)
  );
}

function pool(op: string, x: Symbolic, dims: WindowDim[], skipsPadding?: number): Symbolic {
  const attributes = { ...windowAttributes(dims), skipsPadding };
  return mapImages(x, [x.shape[1], ...dims.map(countWindows)], (image) => node(op, [image], attributes));
}

/** The places that each window covers from `first` up to `end`, of which those below 0 are padding. */
function windowsOf(dim: WindowDim, first = 0, end = dim.size): number[][] {
  if (countWindows(dim) * dim.taps > MOST_LISTED_TAPS) throw unsupported('has too large a window for its settings');
  return range(countWindows(dim)).map((window) => {
    const places = range(dim.taps).map((tap) => window * dim.stride + tap * dim.dilation - dim.before);
    const inside = places.filter((place) => place >= first && place < end);
    if (inside.length === 0) throw unsupported('has a window that holds only padding');
    return inside;
  });
}

function maxPool(ctx: NodeContext): Symbolic {
  const x = ctx.symbolic(0);
  const dims = readPool(ctx);
  if (suitsOp(dims)) return pool('maxPool2d', x, dims);
  if (dims.some(({ taps }) => taps > MOST_MAX_TAPS)) throw unsupported('has too large a window for its settings');
  return dims.reduce((pooled, dim, at) => {
    const windows = windowsOf(dim);
    const placesOf = (tap: number): number[] => windows.map((places) => places[tap] ?? places[0]);
    const taps = range(dim.taps).map((tap) => pooled.take(2 + at, placesOf(tap)));
    return taps.reduce((largest, tap) => largest.binary('maximum', tap));
  }, x);
}

function averagePool(ctx: NodeContext): Symbolic {
  const x = ctx.symbolic(0);
  const given = readPool(ctx);
  const wantsPadding = ctx.int('count_include_pad', 0);
  // PyTorch never counts the overhang. ONNX's own tests do with dilation, which PyTorch lacks.
  const dims = given.map((dim) => (dim.dilation > 1 ? { ...dim, overhang: 0 } : dim));
  const countsPadding = wantsPadding && dims.some(({ before, after, overhang }) => before + after > overhang);
  if (suitsOp(dims) && !(countsPadding && dims.some(({ overhang }) => overhang > 0))) {
    return pool('averagePool2d', x, dims, countsPadding ? undefined : 1);
  }
  return dims.reduce((pooled, dim, at) => {
    const windows = windowsOf(dim);
    const counted = countsPadding ? windowsOf(dim, -dim.before, dim.size + dim.after - dim.overhang) : windows;
    const rows = windows.map((places, window) => new Map(places.map((place) => [place, 1 / counted[window].length])));
    return mixTaps(pooled, 2 + at, rows);
  }, x);
}

export const POOLS: Record<string, Lowering> = { MaxPool: maxPool, AveragePool: averagePool };
