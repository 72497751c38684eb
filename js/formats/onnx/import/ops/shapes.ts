// Ops that make constants, read shapes, or arrange the same values in another way.

import { acrossSamples, damaged, unsupported } from '../refusals.js';
import { axesIn, axisIn, expectRank, required, type Lowering, type Site } from '../site.js';
import { MOST_AXES } from '../tensors.js';
import { Counter } from '../values/counter.js';
import { Known } from '../values/known.js';
import { BATCH, boundsOf, broadcast, fixed, hasBatch, isFixed, mismatch, product, quotient } from '../values/size.js';
import { range, same, show, withSize, type Shape, type Size } from '../values/size.js';
import { concat, expand, take, type Value } from '../values/value.js';

function constant(site: Site): Value {
  if (site.has('value_int')) return Known.scalar(site.int('value_int'), 'int');
  if (site.has('value_float')) return Known.scalar(site.float('value_float', 0));
  const [ints, floats] = [site.ints('value_ints'), site.floats('value_floats')];
  const list = ints ?? floats;
  const value = list ? new Known(ints ? 'int' : 'float', [list.length], list) : site.tensor('value');
  site.checkAllRead();
  return required('value', value);
}

function shapeAt(site: Site, at: number, least = 0): Size[] {
  const shape = Array.from(site.known(at).values);
  const isSize = (size: Size): boolean => Number.isSafeInteger(boundsOf(size)[0]) && boundsOf(size)[0] >= least;
  if (shape.length > MOST_AXES || !shape.every(isSize)) throw damaged('is given an impossible shape');
  return shape;
}

/**
 * A file that was exported for one size of batch has that number in its shapes. It is taken for the batch in the axis
 * where the input has it, and the layout refuses a guess that would mix samples.
 */
function restoreBatch(shape: Size[], from: Shape, fixedBatch: number): Size[] {
  if (!from.some(hasBatch) || shape.some(hasBatch)) return shape;
  const before = product(from.slice(0, from.findIndex(hasBatch)));
  const axis = shape.findIndex((size, at) => size !== 1 && product(shape.slice(0, at)) === before);
  if (shape[axis] === -1) return shape;
  const share = axis < 0 ? undefined : quotient(shape[axis], fixedBatch);
  if (share === undefined) throw acrossSamples();
  return withSize(shape, axis, product([share, BATCH]));
}

function reshape(site: Site): Value {
  const [x, allowsZero, { fixedBatch }] = [site.value(0), site.int('allowzero', 0), site.file];
  const given = shapeAt(site, 1, -1).map((size, axis) => (size === 0 && !allowsZero ? (x.shape[axis] ?? 0) : size));
  const wanted = fixedBatch ? restoreBatch(given, x.shape, fixedBatch) : given;
  const rest = quotient(product(x.shape), product(wanted.filter((size) => size !== -1)));
  const shape = wanted.includes(-1) ? withSize(wanted, wanted.indexOf(-1), rest ?? -1) : wanted;
  if (shape.includes(-1) || product(shape) !== product(x.shape)) throw mismatch('match', x.shape, wanted);
  return same(shape, x.shape) ? x : x.reshape(shape);
}

function flatten(site: Site): Value {
  const [x, given] = [site.value(0), site.int('axis', 1)];
  const axis = given === x.shape.length ? given : axisIn(x.shape.length, given);
  return x.reshape([product(x.shape.slice(0, axis)), product(x.shape.slice(axis))]);
}

function squeeze(site: Site): Value {
  const [x, given] = [site.value(0), site.list('axes', 1)];
  const axes = given ? axesIn(x.shape.length, given) : range(x.shape.length).filter((axis) => x.shape[axis] === 1);
  if (axes.some((axis) => fixed(x.shape[axis]) !== 1)) throw damaged(`cannot drop a long axis of ${show(x.shape)}`);
  return x.reshape(x.shape.filter((_, axis) => !axes.includes(axis)));
}

function unsqueeze(site: Site): Value {
  const [x, given] = [site.value(0), required('axes', site.list('axes', 1))];
  const rank = x.shape.length + given.length;
  if (rank > MOST_AXES) throw unsupported(`makes more than ${MOST_AXES} axes`);
  const [axes, sizes] = [axesIn(rank, given), [...x.shape]];
  return x.reshape(range(rank).map((axis) => (axes.includes(axis) ? 1 : (sizes.shift() as Size))));
}

function transpose(site: Site): Value {
  const x = site.value(0);
  const axes = axesIn(x.shape.length, site.ints('perm') ?? range(x.shape.length).reverse());
  expectRank(x, axes.length, axes.length);
  return x.transpose(axes);
}

function concatenate(site: Site): Value {
  const [{ shape }] = site.values;
  const axis = axisIn(shape.length, site.int('axis'));
  const odd = site.values.find((part) => !same(withSize(part.shape, axis, 1), withSize(shape, axis, 1)));
  if (odd) throw mismatch('join', shape, odd.shape);
  return concat(site.values, axis);
}

function split(site: Site): Value[] {
  const x = site.value(0);
  const axis = axisIn(x.shape.length, site.int('axis', 0));
  const [size, count] = [fixed(x.shape[axis]), site.node.outputs.length];
  const share = Math.ceil(size / site.int('num_outputs', count));
  const sizes = site.list('split', 1) ?? range(count).map((part) => Math.min(share, size - part * share));
  if (sizes.some((each) => each < 0) || sizes.reduce((total, each) => total + each, 0) !== size) {
    throw damaged(`cannot split ${size} values into ${show(sizes.slice(0, MOST_AXES))}`);
  }
  let end = 0;
  return sizes.map((each) => take(x, axis, range(each, (end += each) - each)));
}

function expandTo(site: Site): Value {
  const [x, given] = [site.value(0), shapeAt(site, 1)];
  const isBatch = given.length === x.shape.length && given[0] === site.file.fixedBatch && x.shape[0] === BATCH;
  return expand(x, broadcast(x.shape, isBatch ? withSize(given, 0, BATCH) : given));
}

function tile(site: Site): Value {
  const [x, repeats] = [site.value(0), shapeAt(site, 1)];
  expectRank(x, repeats.length, repeats.length);
  return repeats.reduce<Value>((tiled, count, axis) => {
    const { shape } = tiled;
    const withCopies = (copies: Size): Size[] => [...shape.slice(0, axis), copies, ...shape.slice(axis)];
    const copied = expand(tiled.reshape(withCopies(1)), withCopies(count));
    return copied.reshape(withSize(shape, axis, product([count, shape[axis]])));
  }, x);
}

function countUp(site: Site): Value {
  const [first, limit, step] = [0, 1, 2].map((at) => required('bounds', site.known(at).values[0]));
  const { type } = site.value(0);
  if (!isFixed(limit) && first === 0 && step === 1) return new Counter(type, [limit], { first, steps: [1] });
  if (step === 0) throw damaged('has a step of 0');
  const count = Math.max(Math.ceil((fixed(limit) - fixed(first)) / fixed(step)), 0);
  return Known.build(type, [count], ([at]) => fixed(first) + at * fixed(step));
}

/** Moves values between the channels of [batch, channels, height, width] and blocks of its pixels. */
function moveBlocks(site: Site, toSpace: boolean): Value {
  const [x, block, isDepthFirst] = [site.value(0), site.int('blocksize'), site.choice('mode', 'DCR', 'CRD') === 'DCR'];
  expectRank(x, 4, 4);
  const [channels, height, width] = x.shape.slice(1).map(fixed);
  const [few, rows, columns] = toSpace
    ? [channels / block ** 2, height, width]
    : [channels, height / block, width / block];
  if (block < 1 || ![few, rows, columns].every(Number.isInteger))
    throw damaged(`has no blocks of ${block} in ${show(x.shape)}`);
  const [batch] = x.shape;
  const inSpace = [batch, few, rows, block, columns, block];
  const toDepth = isDepthFirst ? [0, 3, 5, 1, 2, 4] : [0, 1, 3, 5, 2, 4];
  if (!toSpace)
    return x
      .reshape(inSpace)
      .transpose(toDepth)
      .reshape([batch, few * block ** 2, rows, columns]);
  const blocks = x.reshape(toDepth.map((axis) => inSpace[axis]));
  return blocks
    .transpose(range(6).map((axis) => toDepth.indexOf(axis)))
    .reshape([batch, few, rows * block, columns * block]);
}

/** PyTorch's older exporter stores equal weights once, and gives each its name back with a node like this. */
function identity(site: Site): Value {
  const [x, { weights }] = [site.value(0), site.file];
  const initial = /^Identity_\d+$/.test(site.node.name ?? '') && weights.initialValueOf(x);
  return initial ? weights.add(site.node.outputs[0], initial) : x;
}

export const SHAPES: Record<string, Lowering> = {
  Constant: constant,
  ConstantOfShape: (site) => expand((site.tensor('value') ?? Known.scalar(0)).reshape([]), shapeAt(site, 0)),
  Range: countUp,
  Shape(site) {
    const sizes = site.value(0).shape.slice(site.int('start', 0), site.int('end', Infinity));
    return new Known('int', [sizes.length], sizes);
  },
  Size: (site) => Known.scalar(product(site.value(0).shape), 'int'),

  Identity: identity,
  Reshape: reshape,
  Flatten: flatten,
  Squeeze: squeeze,
  Unsqueeze: unsqueeze,
  Transpose: transpose,
  Expand: expandTo,
  Tile: tile,
  Concat: concatenate,
  Split: split,
  DepthToSpace: (site) => moveBlocks(site, true),
  SpaceToDepth: (site) => moveBlocks(site, false),
};
