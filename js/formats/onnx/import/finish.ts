// What can be settled only once the whole graph is there.

import { OPEN } from '../../../base/shape.js';
import { inOrder } from '../../../graph/graph.js';
import { node, type Tensor } from '../../../graph/tensor.js';
import { unsupported } from './refusals.js';
import { SAMPLE_ZERO, TOKEN_ZEROS } from './values/symbolic.js';

const nodesOf = (outputs: Tensor[]) =>
  inOrder(outputs).flatMap(({ definition }) => (definition.kind === 'node' ? [definition] : []));

function beforeReshapes(tensor: Tensor): Tensor {
  let source = tensor;
  while (source.definition.kind === 'node' && source.definition.op === 'reshape') [source] = source.definition.inputs;
  return source;
}

/** Zeros in the shape `kept`, made of the first of an input's values. Inputs are finite. */
function zerosFrom(input: Tensor | undefined, kept: number[]): Tensor {
  if (!input) throw unsupported('counts along a length that none of its inputs has');
  const first = node('slice', [node('reshape', [input], { shape: [...kept, -1] })], { end: 1 });
  return node('affine', [node('reshape', [first], { shape: kept })], { alpha: 0 });
}

/** Any input will do, but one that holds no ids is better: ids are checked only while nothing computes with them. */
function replaceStandIns(inputs: Tensor[], outputs: Tensor[]): void {
  const nodes = nodesOf(outputs);
  const ids = nodes.flatMap(({ op, inputs: [first] }) => (op === 'embedding' ? [beforeReshapes(first)] : []));
  const sources = [...inputs.filter((each) => !ids.includes(each)), ...inputs];
  const sequence = sources.find(({ definition }) => definition.kind === 'input' && definition.shape[0] === OPEN);
  for (const each of nodes) {
    each.inputs = each.inputs.map((operand) =>
      operand === SAMPLE_ZERO
        ? zerosFrom(sources[0], [])
        : operand === TOKEN_ZEROS
          ? zerosFrom(sequence, [0])
          : operand,
    );
  }
}

/** An input that only feeds embeddings becomes int32. Ids from anywhere else stay real numbers. */
function settleIds(outputs: Tensor[]): void {
  const nodes = nodesOf(outputs);
  const computing = nodes.filter(({ op }) => op !== 'reshape' && op !== 'embedding');
  const real = new Set([...outputs, ...computing.flatMap(({ inputs }) => inputs)].map(beforeReshapes));
  for (const embedding of nodes.filter(({ op }) => op === 'embedding')) {
    const source = beforeReshapes(embedding.inputs[0]);
    if (source.definition.kind === 'input' && !real.has(source)) continue;
    embedding.inputs[0] = node('stopGradient', [embedding.inputs[0]]);
    embedding.attributes.realIds = 1;
  }
}

export function finish(inputs: Tensor[], outputs: Tensor[]): void {
  replaceStandIns(inputs, outputs);
  settleIds(outputs);
}
