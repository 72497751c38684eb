import { node, type Tensor } from '../../../../graph/tensor.js';
import { axisIn, expectRank, type Lowering, type NodeContext } from '../context.js';
import { damaged, unsupported } from '../refusals.js';
import { add, div, mul, sub } from '../values/arithmetic.js';
import { Constant } from '../values/constant.js';
import { checkWithinSample, longAxes } from '../values/layout.js';
import { fixed, mismatch, padded, product, range, same, type Size } from '../values/size.js';
import { Symbolic } from '../values/symbolic.js';
import type { Value } from '../values/value.js';
import { sqrt } from './elementwise.js';
import { eachImage, weightAt } from './images.js';
import { isSharedRow, rowOf } from './products.js';

/** A float32 attribute, as the short decimal that it was written from. */
const tidy = (value: number): number => Number(value.toPrecision(6));
const epsilonOf = (ctx: NodeContext): number => tidy(ctx.float('epsilon', 1e-5));
const ones = (size: Size): Symbolic => Symbolic.constant(Constant.build('float', [size], () => 1));

/** A norm over the last axis. A scale or bias that the op cannot take is applied after it. */
export function rowNorm(op: 'layerNorm' | 'rmsNorm', x: Symbolic, epsilon: number, scale?: Value, bias?: Value): Value {
  const takesScale = isSharedRow(scale, x);
  const takesBias = isSharedRow(bias, x) && (takesScale || !scale);
  const weights = [takesScale ? scale : ones(x.shape[x.rank - 1]), ...(takesBias ? [bias] : [])].map(rowOf);
  const normal = x.alongAxis(x.rank - 1, (rows) => node(op, [rows, ...weights], { epsilon: tidy(epsilon) }));
  const scaled = scale && !takesScale ? mul(normal, scale) : normal;
  return bias && !takesBias ? add(scaled, bias) : scaled;
}

function normOverLastAxes(ctx: NodeContext, op: 'layerNorm' | 'rmsNorm'): Value[] {
  const x = ctx.symbolic(0);
  const epsilon = epsilonOf(ctx);
  const scale = ctx.value(1);
  const bias = ctx.inputs[2];
  const axis = axisIn(x.rank, ctx.int('axis', -1));
  const axes = range(x.rank).slice(axis);
  const mean = x.reduce('mean', axes);
  const variance = x.binary('sub', mean).unary('square').reduce('mean', axes);
  const statistics = [mean, div(1, sqrt(add(variance, epsilon)))];
  if (axes.length === 1) return [rowNorm(op, x, epsilon, scale, bias), ...statistics];
  const rows = x.reshape([...x.shape.slice(0, axis), product(x.shape.slice(axis))]);
  const scaled = mul(rowNorm(op, rows, epsilon).reshape(x.shape), scale);
  return [bias ? add(scaled, bias) : scaled, ...statistics];
}

/** Input `at`, which has a number for each channel. */
function channelWeight(ctx: NodeContext, at: number): Tensor {
  const { shape } = ctx.value(0);
  const weight = weightAt(ctx, at);
  if (!same(weight.shape, [shape[1]])) throw mismatch('normalize with', shape, weight.shape);
  return rowOf(weight);
}

/** A file that gives out the statistics of its batch wants them in prediction too, which the op keeps to itself. */
function spellOutBatchNorm(ctx: NodeContext, epsilon: number, momentum: number): Value[] {
  const x = ctx.symbolic(0);
  const axes = range(x.rank).filter((axis) => axis !== 1);
  const mean = x.reduce('mean', axes);
  const variance = x.binary('sub', mean).unary('square').reduce('mean', axes);
  const [scale, bias] = [1, 2].map((at) => ctx.symbolic(at).reshape([x.shape[1], ...padded([], x.rank - 2, 1)]));
  const running = [mean, variance].map((batch, at) =>
    add(mul(ctx.value(3 + at), 1 - momentum), mul(batch.reshape([x.shape[1]]), momentum)),
  );
  return [add(mul(div(sub(x, mean), sqrt(add(variance, epsilon))), scale), bias), ...running];
}

function batchNorm(ctx: NodeContext): Value | Value[] {
  const { file, node: message } = ctx;
  const x = ctx.symbolic(0);
  const epsilon = epsilonOf(ctx);
  const momentum = tidy(1 - tidy(ctx.float('momentum', 0.9)));
  expectRank(x, 2);
  const scale = channelWeight(ctx, 1);
  const bias = channelWeight(ctx, 2);
  const statistics = [3, 4].map((at) => {
    channelWeight(ctx, at);
    if (!file.weights.isWeight(scale)) return rowOf(Symbolic.constant(ctx.constant(at)));
    const otherName = `${message.outputs[0]}.${at === 3 ? 'running_mean' : 'running_var'}`;
    return file.weights.addState(message.inputs[at], ctx.constant(at), scale, otherName);
  });
  if (ctx.int('spatial', 1) !== 1) throw unsupported('has statistics for each pixel');
  const givesStatistics = ctx.int('training_mode', 0) && message.outputs.slice(1).some((name) => file.isUsed(name));
  if (givesStatistics) return spellOutBatchNorm(ctx, epsilon, momentum);
  return x
    .unrolled()
    .alongAxis(1, (rows) => node('batchNorm', [rows, scale, bias, ...statistics], { epsilon, momentum }));
}

/** `groups` of 0 makes each channel a group. */
export function groupNorm(image: Symbolic, groups: number, epsilon: number, weights: Tensor[] = []): Symbolic {
  expectRank(image, 3);
  checkWithinSample(image, range(image.rank).slice(1));
  if (groups < 0 || fixed(image.shape[1]) % (groups || 1) !== 0) throw damaged(`cannot make ${groups} equal groups`);
  return eachImage(image, (x) => {
    const pixels = longAxes(x).filter((axis) => axis !== 1);
    const axes = [...(x.rank === 4 || pixels.length === 0 ? range(x.rank).slice(2) : pixels), 1];
    return x.resized(node('groupNorm', [x.arranged(axes), ...weights], { groups, epsilon }), axes);
  });
}

function normOverGroups(ctx: NodeContext, groups: number): Value {
  const x = ctx.symbolic(0);
  const epsilon = epsilonOf(ctx);
  expectRank(x, 3);
  if (groups === 0 || ctx.file.opset >= 21) {
    return groupNorm(x, groups, epsilon, [channelWeight(ctx, 1), channelWeight(ctx, 2)]);
  }
  // Before opset 21 the scale and the bias have a number for each group.
  const channels = fixed(x.shape[1]);
  const places = range(channels).map((channel) => Math.floor((channel * groups) / channels));
  const weights = [1, 2].map((at) => rowOf(weightAt(ctx, at).take(0, places)));
  return groupNorm(x, groups, epsilon, weights);
}

export const NORMS: Record<string, Lowering> = {
  BatchNormalization: batchNorm,
  LayerNormalization: (ctx) => normOverLastAxes(ctx, 'layerNorm'),
  RMSNormalization: (ctx) => normOverLastAxes(ctx, 'rmsNorm'),
  InstanceNormalization: (ctx) => normOverGroups(ctx, 0),
  GroupNormalization: (ctx) => normOverGroups(ctx, ctx.int('num_groups')),
};
