// Attention, spelled out on tensors of [batch, heads, length, size].

import { DATA_TYPES } from '../../messages.js';
import type { Rule, OpContext } from '../context.js';
import { range, type Value } from '../value.js';
import type { Writer } from '../writer.js';
import { slice } from './shapes.js';

/** The score of a key that is out of sight. It is finite, so that a query which sees none gives no NaN. */
const UNSEEN = -1e30;
const SWAP_HEADS_AND_LENGTH = [0, 2, 1, 3];

/** 0, 1, 2 and so on for each token, as a row and as a column. */
function positionsOf(sequence: Value, writer: Writer): { row: string; column: string } {
  const length = writer.node('Gather', [writer.node('Shape', [sequence.plain]), writer.ints(1)]);
  const row = writer.node('Range', [writer.ints(0), length, writer.ints(1)]);
  return { row, column: writer.node('Unsqueeze', [row, writer.ints([1])]) };
}

/** As src/ops/rotary.c has them. */
function frequenciesOf(ctx: OpContext, half: number): number[] {
  const [factor, ...band] = ctx.numbers('rotaryScaling', [1]);
  const [low, high, context] = band;
  return range(half).map((pair) => {
    const frequency = ctx.number('rotary') ** (-pair / half);
    const turns = (context * frequency) / (2 * Math.PI);
    const kept = band.length > 0 ? Math.min(Math.max((turns - low) / (high - low), 0), 1) : 0;
    return frequency * (kept + (1 - kept) / factor);
  });
}

function rotate(x: string, size: number, ctx: OpContext, writer: Writer): string {
  const frequencies = frequenciesOf(ctx, size / 2);
  const positions = writer.node('Cast', [positionsOf(ctx.inputs[0], writer).column], { to: DATA_TYPES.float32 });
  // The first half's angles are negated, which gives its sines their sign.
  const angles = writer.node('Mul', [positions, writer.floats([...frequencies.map((each) => -each), ...frequencies])]);
  const halves = [slice(writer, x, -1, size / 2, size), slice(writer, x, -1, 0, size / 2)];
  const partners = writer.node('Concat', halves, { axis: -1 });
  return writer.node('Add', [
    writer.node('Mul', [x, writer.node('Cos', [angles])]),
    writer.node('Mul', [partners, writer.node('Sin', [angles])]),
  ]);
}

/** Whether each query sees each key, unless all do. */
function sightOf(ctx: OpContext, writer: Writer): string | undefined {
  const conditions = ctx.inputs.slice(3).map((mask) => {
    return writer.node('Cast', [mask.arranged(range(3))], { to: DATA_TYPES.bool });
  });
  if (ctx.flag('causal')) {
    const { row, column } = positionsOf(ctx.inputs[0], writer);
    conditions.push(writer.node('LessOrEqual', [row, column]));
  }
  return conditions.length > 1 ? writer.node('And', conditions) : conditions.at(0);
}

export const attention: Rule = (ctx, writer) => {
  const heads = ctx.number('heads', 1);
  const keyHeads = ctx.number('keyValueHeads', heads);
  const size = ctx.dims[1] / heads;

  const [queries, keys, values] = ctx.inputs.slice(0, 3).map(({ plain, dims }, input) => {
    const split = writer.node('Reshape', [plain, writer.ints([0, 0, dims[1] / size, size])]);
    const byHead = writer.node('Transpose', [split], { perm: SWAP_HEADS_AND_LENGTH });
    const turned = input < 2 && ctx.flag('rotary') ? rotate(byHead, size, ctx, writer) : byHead;
    if (input === 0 || keyHeads === heads) return turned;
    const sharedHeads = range(heads).map((head) => Math.floor(head / (heads / keyHeads)));
    return writer.node('Gather', [turned, writer.ints(sharedHeads)], { axis: 1 });
  });

  const products = writer.node('MatMul', [queries, writer.node('Transpose', [keys], { perm: [0, 1, 3, 2] })]);
  const scores = writer.node('Mul', [products, writer.floats(ctx.number('scale', 1 / Math.sqrt(size)))]);
  const sight = sightOf(ctx, writer);
  const seen = (x: string, otherwise: number) =>
    sight ? writer.node('Where', [sight, x, writer.floats(otherwise)]) : x;
  const shares = writer.node('Softmax', [seen(scores, UNSEEN)], { axis: -1 });
  // Only a mask can leave a query with no key, and then it gives zeros.
  const mixed = writer.node('MatMul', [ctx.inputs.length > 3 ? seen(shares, 0) : shares, values]);
  const byToken = writer.node('Transpose', [mixed], { perm: SWAP_HEADS_AND_LENGTH });
  return { name: writer.node('Reshape', [byToken, writer.ints([0, 0, heads * size])]) };
};
