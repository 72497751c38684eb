// Ops that pick values by their places.

import { node } from '../../../../graph/tensor.js';
import { axesIn, axisIn, expectRank, required, type Lowering, type NodeContext } from '../context.js';
import { damaged, unsupported } from '../refusals.js';
import { add, mul } from '../values/arithmetic.js';
import { Constant } from '../values/constant.js';
import { Iota } from '../values/iota.js';
import { longAxes } from '../values/layout.js';
import { fixed, isFixed, LENGTH, product, range, stridesOf, withSize, type Shape, type Size } from '../values/size.js';
import { Symbolic } from '../values/symbolic.js';
import { expand, rowsByPosition, scalarOf, take, toSymbolic, type Value } from '../values/value.js';

/** Exporters write a huge number for "to the end". */
const FAR = 2 ** 31 - 1;

/** A negative place on an axis of open length stays negative. */
function placeIn(size: Size, place: number): number {
  if (!Number.isInteger(place) || (isFixed(size) && (place < -size || place >= size))) {
    throw damaged(`takes place ${place} of ${size}`);
  }
  return place < 0 && isFixed(size) ? place + size : place;
}

/** `x` as [the size of `axis`, all the rest]. */
function asTable(x: Value, axis: number): Symbolic {
  const others = range(x.shape.length).filter((each) => each !== axis);
  const table = toSymbolic(x).transpose([axis, ...others]);
  if (table.isBatched) throw unsupported("looks up places that depend on the model's inputs in anything but a weight");
  return table.reshape([fixed(x.shape[axis]), product(table.shape.slice(1))]);
}

/** The inverse of `asTable`, for rows that were picked from one. */
function fromTable(rows: Value, x: Value, axis: number, places: Shape): Value {
  const rank = places.length;
  const others = x.shape.filter((_, each) => each !== axis);
  const order = [...range(axis, rank), ...range(rank), ...range(others.length - axis, rank + axis)];
  return rows.reshape([...places, ...others]).transpose(order);
}

function embed(table: Symbolic, places: Symbolic): Symbolic {
  const width = table.shape[1];
  const ids = places.reshape([...places.shape, 1]);
  const axes = longAxes(ids);
  const rows = node('embedding', [ids.arranged(axes), table.unrolled().arranged([0, 1])]);
  return ids.resized(rows, [...axes, places.rank], { [places.rank]: width }).as(table.type);
}

/** The first position, if `places` count along the tokens of a sequence and are the same for each sample. */
export function firstPositionOf(places: Value | undefined): number | undefined {
  const formula = places instanceof Iota ? places.formula : undefined;
  const axis = places?.shape.findIndex((size) => size === LENGTH) ?? -1;
  const isRamp = axis >= 0 && formula?.steps.every((step, each) => step === Number(each === axis));
  return isRamp && formula && formula.first >= 0 ? formula.first : undefined;
}

function gather(x: Value, axis: number, places: Value): Value {
  const shape = [...x.shape.slice(0, axis), ...places.shape, ...x.shape.slice(axis + 1)];
  if (places instanceof Constant) {
    const picked = places.numbers.map((place) => placeIn(x.shape[axis], place));
    return take(x, axis, picked).reshape(shape);
  }
  if (places instanceof Iota) {
    // Transformers reads its attention mask at every place in turn.
    const isWhole = places.isConsecutive && places.formula?.first === 0 && product(places.shape) === x.shape[axis];
    if (isWhole) return x.reshape(shape);
    const first = firstPositionOf(places);
    const { uniform } = places;
    const narrow = places.shape.map((size, each) => (places.formula?.steps[each] === 0 ? 1 : size));
    if (uniform !== undefined) return expand(gather(x, axis, Constant.scalar(uniform, 'int').reshape(narrow)), shape);
    if (first !== undefined) return expand(fromTable(rowsByPosition(asTable(x, axis), first), x, axis, narrow), shape);
  }
  return fromTable(embed(asTable(x, axis), toSymbolic(places)), x, axis, places.shape);
}

function gatherNd(ctx: NodeContext): Value {
  const x = ctx.value(0);
  const places = ctx.value(1);
  const shared = ctx.int('batch_dims', 0);
  const last = axisIn(places.shape.length, -1);
  const depth = shared + fixed(places.shape[last]);
  expectRank(x, depth);
  expectRank(places, axisIn(depth, shared) + 1);
  const strides = stridesOf(x.shape.slice(0, depth));
  const rows = x.reshape([product(x.shape.slice(0, depth)), ...x.shape.slice(depth)]);
  if (places instanceof Iota) {
    const origin = ctx.file.originOf(places);
    const parts = origin?.op === 'Concat' && shared === 0 ? origin.values : [];
    if (parts.length !== depth || parts.some(({ shape }) => shape[last] !== 1)) {
      throw unsupported('picks places that follow from an open size');
    }
    const flat = parts
      .map((part, axis) => mul(part, Constant.scalar(strides[axis], 'int')))
      .reduce((a, b) => add(a, b));
    return gather(rows, 0, flat.reshape(places.shape.slice(0, last)));
  }
  const constant = ctx.constant(1);
  const flat = Constant.build('int', places.shape.slice(0, last), (index) =>
    range(depth).reduce((total, axis) => {
      const place = axis < shared ? index[axis] : fixed(constant.at([...index, axis - shared]));
      return total + placeIn(fixed(x.shape[axis]), place) * fixed(strides[axis]);
    }, 0),
  );
  return gather(rows, 0, flat);
}

function gatherElements(ctx: NodeContext): Value {
  const x = ctx.value(0);
  const { shape } = ctx.value(1);
  const axis = axisIn(x.shape.length, ctx.int('axis', 0));
  expectRank(x, shape.length, shape.length);
  // BERT looks up its default token types, all zero, by position.
  const uniform = scalarOf(x);
  if (uniform !== undefined) return expand(Constant.scalar(uniform, x.type), shape);
  const places = ctx.constant(1);
  const sizes = x.shape.map(fixed);
  const flat = Constant.build('int', shape, (index) => {
    const source = withSize(index, axis, places.at(index)).map(fixed);
    return sizes.reduce((at, size, each) => at * size + placeIn(size, source[each]), 0);
  });
  return gather(x.reshape([product(sizes)]), 0, flat);
}

/** The rows of a table of positions, as many as there are tokens. */
function sliceToLength(x: Value, axis: number): Value {
  const iota = x instanceof Symbolic ? undefined : Iota.of(x);
  if (iota?.formula && x.shape[axis] !== 1) return iota.expand(withSize(x.shape, axis, LENGTH));
  return gather(x, axis, new Iota('int', [LENGTH], { first: 0, steps: [1] }));
}

function sliceAxis(x: Value, axis: number, start: Size, end: Size, step: number): Value {
  const size = x.shape[axis];
  const reachesEnd = end === size || (isFixed(end) && end >= FAR);
  if (start === 0 && step === 1 && reachesEnd) return x;
  if (start === 0 && step === 1 && end === LENGTH) return sliceToLength(x, axis);
  const from = fixed(start);
  const to = reachesEnd && !isFixed(size) ? FAR : fixed(end);
  if (!isFixed(size) && step === 1) {
    // An open length is taken to be enough for a slice at either of its ends.
    const count = from < 0 && to >= FAR ? -from : from < 0 === to < 0 && to < FAR ? to - from : 0;
    if (count > 0) return take(x, axis, range(count, from));
  }
  const length = fixed(size);
  const most = step > 0 ? length : length - 1;
  const clamp = (at: number, least: number): number => Math.min(Math.max(at < 0 ? at + length : at, least), most);
  const first = clamp(from, 0);
  const stop = clamp(to, step > 0 ? 0 : -1);
  const places = range(Math.max(Math.ceil((stop - first) / step), 0)).map((at) => first + at * step);
  return take(x, axis, places);
}

function slice(ctx: NodeContext): Value {
  const x = ctx.value(0);
  const starts = required('starts', ctx.sizes('starts', 1));
  const ends = required('ends', ctx.sizes('ends', 2));
  const axes = axesIn(x.shape.length, ctx.list('axes', 3) ?? range(starts.length));
  const steps = ctx.list('steps', 4) ?? axes.map(() => 1);
  if ([starts, ends, steps].some(({ length }) => length !== axes.length) || steps.includes(0)) {
    throw damaged('needs a start, an end and a step other than 0 for each axis');
  }
  return axes.reduce((part, axis, at) => sliceAxis(part, axis, starts[at], ends[at], steps[at]), x);
}

export const INDEXING: Record<string, Lowering> = {
  Gather: (ctx) => gather(ctx.value(0), axisIn(ctx.value(0).shape.length, ctx.int('axis', 0)), ctx.value(1)),
  GatherND: gatherNd,
  GatherElements: gatherElements,
  Slice: slice,
};
