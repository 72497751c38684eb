// Turns our graph into ONNX's, op by op.

import { WasmTrainError } from '../../../base/errors.js';
import { OPEN, type TensorData } from '../../../base/shape.js';
import { inputsOf, type GraphSpec, type NodeSpec, type ValueSpec } from '../../../graph/spec.js';
import type { Draft } from '../../protobuf.js';
import { DATA_TYPES, type GRAPH, type VALUE_INFO } from '../messages.js';
import { OpContext, type Rule } from './context.js';
import { RULES } from './ops/index.js';
import { Value, type Storage } from './value.js';
import { Writer } from './writer.js';

type ValueInfo = Draft<typeof VALUE_INFO>;

export interface Snapshot {
  spec: GraphSpec;
  /** Of each value, for one sample. */
  shapes: number[][];
  weights: Record<string, TensorData>;
}

/** An open size without `openName` claims nothing about itself. */
function valueInfo(name: string, elementType: number, shape: readonly number[], openName?: string): ValueInfo {
  const dims = [{ name: 'batch' }, ...shape.map((value) => (value === OPEN ? { name: openName } : { value }))];
  return { name, type: { tensor: { elementType, shape: { dims } } } };
}

function ruleFor({ op, name }: NodeSpec): Rule {
  const rule = RULES.get(op);
  if (rule) return rule;
  const message = `Layer "${name}" has the op ${op}, which belongs in a loss. Export a model that ends before it.`;
  throw new WasmTrainError('UNSUPPORTED', message);
}

function writeLeaf(leaf: Exclude<ValueSpec, NodeSpec>, { weights }: Snapshot, writer: Writer): Storage {
  switch (leaf.kind) {
    case 'input':
      return { name: leaf.name };
    case 'weight':
      return { name: writer.initializer(leaf.name, weights[leaf.name].data, weights[leaf.name].shape), isBare: true };
    case 'constant':
      return { name: writer.initializer('constant', Float32Array.from(leaf.values), leaf.shape), isBare: true };
  }
}

export function translate(snapshot: Snapshot): Draft<typeof GRAPH> {
  const { spec, shapes } = snapshot;
  const writer = new Writer();
  const inputs = inputsOf(spec).map(({ name, dtype, shape }) =>
    valueInfo(writer.claim(name), dtype === 'int32' ? DATA_TYPES.int64 : DATA_TYPES.float32, shape, 'length'),
  );
  const outputNames = spec.outputs.map(({ name }) => writer.claim(name));

  const values: Value[] = [];
  const contexts: (OpContext | undefined)[] = [];
  for (const [place, each] of spec.values.entries()) {
    if (each.kind !== 'node') {
      values.push(new Value(writer, writeLeaf(each, snapshot, writer), shapes[place]));
      continue;
    }
    const ofInputs = <T>(list: T[]): T[] => each.inputs.map((input) => list[input]);
    const ctx = new OpContext(each, ofInputs(values), shapes[place], ofInputs(contexts));
    contexts[place] = ctx;
    writer.layer = each.name;
    values.push(new Value(writer, ruleFor(each)(ctx, writer), shapes[place]));
  }

  const outputs = spec.outputs.map(({ value }, index) => {
    writer.layer = outputNames[index];
    const name = writer.nodeInto(outputNames[index], 'Identity', [values[value].plain]);
    return valueInfo(name, DATA_TYPES.float32, shapes[value]);
  });
  return { name: 'wasmtrain', inputs, outputs, ...writer.finish(outputNames) };
}
