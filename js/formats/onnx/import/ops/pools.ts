// Pools that the graph's ops lack, with dilation or three axes, go one axis at a time.

import { node } from '../../../../graph/tensor.js';
import { unsupported } from '../refusals.js';
import { required, type Lowering, type Site } from '../site.js';
import type { Live } from '../values/live.js';
import { range } from '../values/size.js';
import { countWindows, mapImages, mixTaps, reachOf, readPaddedSweeps, readSettings } from './images.js';
import { windowAttributes, type Sweep } from './images.js';

const MOST_LISTED_TAPS = 1 << 20;
const MOST_MAX_TAPS = 64;

interface PoolSweep extends Sweep {
  /** How much of `after` is only there for `ceil_mode`. */
  overhang: number;
}

function readPool(site: Site): PoolSweep[] {
  const { length } = required('kernel_shape', site.ints('kernel_shape'));
  const roundsUp = site.int('ceil_mode', 0);
  return readPaddedSweeps(site, readSettings(site, 'kernel_shape', length, 1)).map((sweep) => {
    const { size, stride, before, after } = sweep;
    const room = size + before + after - reachOf(sweep);
    const lastStart = Math.ceil(room / stride) * stride;
    const overhang = roundsUp && lastStart < size + before ? lastStart - room : 0;
    return { ...sweep, after: after + overhang, overhang };
  });
}

function suitsOp(sweeps: Sweep[]): boolean {
  return (
    sweeps.length <= 2 &&
    sweeps.every(({ taps, dilation, before, after }) => dilation === 1 && Math.max(before, after) < taps)
  );
}

function pool(op: string, x: Live, sweeps: Sweep[], skipsPadding?: number): Live {
  const attributes = { ...windowAttributes(sweeps), skipsPadding };
  return mapImages(x, [x.shape[1], ...sweeps.map(countWindows)], (image) => node(op, [image], attributes));
}

/** The places that each window covers from `first` up to `end`, of which those below 0 are padding. */
function windowsOf(sweep: Sweep, first = 0, end = sweep.size): number[][] {
  if (countWindows(sweep) * sweep.taps > MOST_LISTED_TAPS) throw unsupported('has too large a window for its settings');
  return range(countWindows(sweep)).map((window) => {
    const places = range(sweep.taps).map((tap) => window * sweep.stride + tap * sweep.dilation - sweep.before);
    const inside = places.filter((place) => place >= first && place < end);
    if (inside.length === 0) throw unsupported('has a window that holds only padding');
    return inside;
  });
}

function maxPool(site: Site): Live {
  const [x, sweeps] = [site.live(0), readPool(site)];
  if (suitsOp(sweeps)) return pool('maxPool2d', x, sweeps);
  if (sweeps.some(({ taps }) => taps > MOST_MAX_TAPS)) throw unsupported('has too large a window for its settings');
  return sweeps.reduce((pooled, sweep, at) => {
    const windows = windowsOf(sweep);
    const taps = range(sweep.taps).map((tap) =>
      pooled.take(
        2 + at,
        windows.map((places) => places[tap] ?? places[0]),
      ),
    );
    return taps.reduce((largest, tap) => largest.binary('maximum', tap));
  }, x);
}

function averagePool(site: Site): Live {
  const [x, given, wantsPadding] = [site.live(0), readPool(site), site.int('count_include_pad', 0)];
  // PyTorch never counts the overhang. ONNX's own tests do with dilation, which PyTorch lacks.
  const sweeps = given.map((sweep) => (sweep.dilation > 1 ? { ...sweep, overhang: 0 } : sweep));
  const countsPadding = wantsPadding && sweeps.some(({ before, after, overhang }) => before + after > overhang);
  if (suitsOp(sweeps) && !(countsPadding && sweeps.some(({ overhang }) => overhang > 0))) {
    return pool('averagePool2d', x, sweeps, countsPadding ? undefined : 1);
  }
  return sweeps.reduce((pooled, sweep, at) => {
    const windows = windowsOf(sweep);
    const counted = countsPadding
      ? windowsOf(sweep, -sweep.before, sweep.size + sweep.after - sweep.overhang)
      : windows;
    const rows = windows.map((places, window) => new Map(places.map((place) => [place, 1 / counted[window].length])));
    return mixTaps(pooled, 2 + at, rows);
  }, x);
}

export const POOLS: Record<string, Lowering> = { MaxPool: maxPool, AveragePool: averagePool };
