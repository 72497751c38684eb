// Ops that make constants, read shapes, or arrange the same values in another way.

import { axesIn, axisIn, expectRank, required, type Lowering, type NodeContext } from '../context.js';
import { acrossSamples, damaged, unsupported } from '../refusals.js';
import { MOST_AXES } from '../tensors.js';
import { Constant } from '../values/constant.js';
import { Iota } from '../values/iota.js';
import { BATCH, boundsOf, broadcast, fixed, hasBatch, isFixed, mismatch, product, quotient } from '../values/size.js';
import { range, same, show, withSize, type Shape, type Size } from '../values/size.js';
import { concat, expand, take, type Value } from '../values/value.js';

function constant(ctx: NodeContext): Value {
  if (ctx.has('value_int')) return Constant.scalar(ctx.int('value_int'), 'int');
  if (ctx.has('value_float')) return Constant.scalar(ctx.float('value_float', 0));
  const ints = ctx.ints('value_ints');
  const floats = ctx.floats('value_floats');
  const list = ints ?? floats;
  const value = list ? new Constant(ints ? 'int' : 'float', [list.length], list) : ctx.tensor('value');
  ctx.checkAllRead();
  return required('value', value);
}

function shapeAt(ctx: NodeContext, at: number, least = 0): Size[] {
  const shape = Array.from(ctx.constant(at).values);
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

function reshape(ctx: NodeContext): Value {
  const x = ctx.value(0);
  const allowsZero = ctx.int('allowzero', 0);
  const { fixedBatch } = ctx.file;
  const given = shapeAt(ctx, 1, -1).map((size, axis) => (size === 0 && !allowsZero ? (x.shape[axis] ?? 0) : size));
  const wanted = fixedBatch ? restoreBatch(given, x.shape, fixedBatch) : given;
  const rest = quotient(product(x.shape), product(wanted.filter((size) => size !== -1)));
  const shape = wanted.includes(-1) ? withSize(wanted, wanted.indexOf(-1), rest ?? -1) : wanted;
  if (shape.includes(-1) || product(shape) !== product(x.shape)) throw mismatch('match', x.shape, wanted);
  return same(shape, x.shape) ? x : x.reshape(shape);
}

function flatten(ctx: NodeContext): Value {
  const x = ctx.value(0);
  const given = ctx.int('axis', 1);
  const axis = given === x.shape.length ? given : axisIn(x.shape.length, given);
  return x.reshape([product(x.shape.slice(0, axis)), product(x.shape.slice(axis))]);
}

function squeeze(ctx: NodeContext): Value {
  const x = ctx.value(0);
  const given = ctx.list('axes', 1);
  const axes = given ? axesIn(x.shape.length, given) : range(x.shape.length).filter((axis) => x.shape[axis] === 1);
  if (axes.some((axis) => fixed(x.shape[axis]) !== 1)) throw damaged(`cannot drop a long axis of ${show(x.shape)}`);
  return x.reshape(x.shape.filter((_, axis) => !axes.includes(axis)));
}

function unsqueeze(ctx: NodeContext): Value {
  const x = ctx.value(0);
  const given = required('axes', ctx.list('axes', 1));
  const rank = x.shape.length + given.length;
  if (rank > MOST_AXES) throw unsupported(`makes more than ${MOST_AXES} axes`);
  const axes = axesIn(rank, given);
  const sizes = [...x.shape];
  return x.reshape(range(rank).map((axis) => (axes.includes(axis) ? 1 : (sizes.shift() as Size))));
}

function transpose(ctx: NodeContext): Value {
  const x = ctx.value(0);
  const axes = axesIn(x.shape.length, ctx.ints('perm') ?? range(x.shape.length).reverse());
  expectRank(x, axes.length, axes.length);
  return x.transpose(axes);
}

function concatenate(ctx: NodeContext): Value {
  const [{ shape }] = ctx.values;
  const axis = axisIn(shape.length, ctx.int('axis'));
  const odd = ctx.values.find((part) => !same(withSize(part.shape, axis, 1), withSize(shape, axis, 1)));
  if (odd) throw mismatch('join', shape, odd.shape);
  return concat(ctx.values, axis);
}

function split(ctx: NodeContext): Value[] {
  const x = ctx.value(0);
  const axis = axisIn(x.shape.length, ctx.int('axis', 0));
  const size = fixed(x.shape[axis]);
  const count = ctx.node.outputs.length;
  const share = Math.ceil(size / ctx.int('num_outputs', count));
  const sizes = ctx.list('split', 1) ?? range(count).map((part) => Math.min(share, size - part * share));
  if (sizes.some((each) => each < 0) || sizes.reduce((total, each) => total + each, 0) !== size) {
    throw damaged(`cannot split ${size} values into ${show(sizes.slice(0, MOST_AXES))}`);
  }
  let end = 0;
  return sizes.map((each) => take(x, axis, range(each, (end += each) - each)));
}

function expandTo(ctx: NodeContext): Value {
  const x = ctx.value(0);
  const given = shapeAt(ctx, 1);
  const isBatch = given.length === x.shape.length && given[0] === ctx.file.fixedBatch && x.shape[0] === BATCH;
  return expand(x, broadcast(x.shape, isBatch ? withSize(given, 0, BATCH) : given));
}

function tile(ctx: NodeContext): Value {
  const x = ctx.value(0);
  const repeats = shapeAt(ctx, 1);
  expectRank(x, repeats.length, repeats.length);
  return repeats.reduce<Value>((tiled, count, axis) => {
    const { shape } = tiled;
    const withCopies = (copies: Size): Size[] => [...shape.slice(0, axis), copies, ...shape.slice(axis)];
    const copied = expand(tiled.reshape(withCopies(1)), withCopies(count));
    return copied.reshape(withSize(shape, axis, product([count, shape[axis]])));
  }, x);
}

function countUp(ctx: NodeContext): Value {
  const [first, limit, step] = [0, 1, 2].map((at) => required('bounds', ctx.constant(at).values[0]));
  const { type } = ctx.value(0);
  if (!isFixed(limit) && first === 0 && step === 1) return new Iota(type, [limit], { first, steps: [1] });
  if (step === 0) throw damaged('has a step of 0');
  const count = Math.max(Math.ceil((fixed(limit) - fixed(first)) / fixed(step)), 0);
  return Constant.build(type, [count], ([at]) => fixed(first) + at * fixed(step));
}

/** Moves values between the channels of [batch, channels, height, width] and blocks of its pixels. */
function moveBlocks(ctx: NodeContext, toSpace: boolean): Value {
  const x = ctx.value(0);
  const block = ctx.int('blocksize');
  const isDepthFirst = ctx.choice('mode', 'DCR', 'CRD') === 'DCR';
  expectRank(x, 4, 4);
  const [channels, height, width] = x.shape.slice(1).map(fixed);
  const few = toSpace ? channels / block ** 2 : channels;
  const rows = toSpace ? height : height / block;
  const columns = toSpace ? width : width / block;
  if (block < 1 || ![few, rows, columns].every(Number.isInteger))
    throw damaged(`has no blocks of ${block} in ${show(x.shape)}`);
  const [batch] = x.shape;
  const inSpace = [batch, few, rows, block, columns, block];
  const toDepth = isDepthFirst ? [0, 3, 5, 1, 2, 4] : [0, 1, 3, 5, 2, 4];
  const fromDepth = range(6).map((axis) => toDepth.indexOf(axis));
  const inDepth = toDepth.map((axis) => inSpace[axis]);
  const moved = toSpace ? x.reshape(inDepth).transpose(fromDepth) : x.reshape(inSpace).transpose(toDepth);
  return moved.reshape(
    toSpace ? [batch, few, rows * block, columns * block] : [batch, few * block ** 2, rows, columns],
  );
}

/** PyTorch's older exporter stores equal weights once, and gives each its name back with a node like this. */
function identity(ctx: NodeContext): Value {
  const x = ctx.value(0);
  const { weights } = ctx.file;
  const initial = /^Identity_\d+$/.test(ctx.node.name ?? '') && weights.initialValueOf(x);
  return initial ? weights.add(ctx.node.outputs[0], initial) : x;
}

export const SHAPES: Record<string, Lowering> = {
  Constant: constant,
  ConstantOfShape: (ctx) => expand((ctx.tensor('value') ?? Constant.scalar(0)).reshape([]), shapeAt(ctx, 0)),
  Range: countUp,
  Shape(ctx) {
    const sizes = ctx.value(0).shape.slice(ctx.int('start', 0), ctx.int('end', Infinity));
    return new Constant('int', [sizes.length], sizes);
  },
  Size: (ctx) => Constant.scalar(product(ctx.value(0).shape), 'int'),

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
  DepthToSpace: (ctx) => moveBlocks(ctx, true),
  SpaceToDepth: (ctx) => moveBlocks(ctx, false),
};
