// Small ONNX files for tests, written apart from the package's own messages so that each checks the other.

import { splitFile } from './safetensors.js';

const FLOAT = 1;
const INT64 = 7;

function varint(value) {
  const bytes = [];
  let rest = BigInt.asUintN(64, BigInt(value));
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return Buffer.from([...bytes, Number(rest)]);
}

const bytesOf = (array) => Buffer.from(array.buffer, array.byteOffset, array.byteLength);
const join = (...parts) => Buffer.concat(parts.flat());
const int = (field, value) => join(varint(field << 3), varint(value));
const float = (field, value) => join(varint((field << 3) | 5), bytesOf(Float32Array.of(value)));

function block(field, ...parts) {
  const body = join(...parts.flat().map((part) => Buffer.from(part)));
  return join(varint((field << 3) | 2), varint(body.length), body);
}

/** A tensor of int64, as shapes and axes are. */
export const ints = (...values) => ({ data: BigInt64Array.from(values, BigInt), shape: [values.length] });
export const scalar = (value) => ({ data: Float32Array.of(value), shape: [] });

/** With `external`, which is `{ location, offset }`, the data is left out. */
function tensor(name, { data, shape, external, type = data instanceof BigInt64Array ? INT64 : FLOAT }) {
  const entries = Object.entries(external ?? {}).map(([key, value]) => block(13, block(1, key), block(2, `${value}`)));
  const values = external ? [...entries, int(14, 1)] : block(9, bytesOf(data));
  return join(
    shape.map((size) => int(1, size)),
    int(2, type),
    block(8, name),
    values,
  );
}

/** A number is a float unless it is whole. */
function attribute([name, value]) {
  const typed = (type, body) => block(5, block(1, name), body, int(20, type));
  if (typeof value === 'string') return typed(3, block(4, value));
  if (Array.isArray(value))
    return typed(
      7,
      value.map((each) => int(8, each)),
    );
  return Number.isInteger(value) ? typed(2, int(3, value)) : typed(1, float(2, value));
}

function node([op, inputs, outputs, attributes = {}, name = '']) {
  const [type, ...domain] = op.split('.').reverse();
  const ends = [inputs.map((name) => block(1, name)), [outputs].flat().map((name) => block(2, name))];
  return block(
    1,
    ...ends,
    block(3, name),
    block(4, type),
    block(7, domain.reverse().join('.')),
    Object.entries(attributes).map(attribute),
  );
}

function input([name, given]) {
  const { shape, type = FLOAT } = Array.isArray(given) ? { shape: given } : given;
  const dims = shape.map((size) => block(1, typeof size === 'string' ? block(2, size) : int(1, size)));
  return block(11, block(1, name), block(2, block(1, int(1, type), block(2, dims))));
}

/** An input of int64. */
export const ids = (...shape) => ({ shape, type: INT64 });

/** `inputs` are shapes by name, and each node is `[op, inputs, outputs, attributes, name]`. */
export function onnxFile({ inputs, nodes, initializers = {}, outputs = ['y'], opset = 18, metadata = {} }) {
  const stored = Object.entries(initializers).map(([name, values]) => block(5, tensor(name, values)));
  const ends = [Object.entries(inputs).map(input), outputs.map((name) => block(12, block(1, name)))];
  const notes = Object.entries(metadata).map(([key, value]) => block(16, block(1, key), block(2, value)));
  return new Uint8Array(join(int(1, 8), block(7, nodes.map(node), stored, ...ends, notes), block(8, int(2, opset))));
}

/** How often a model's graph has each op. */
export async function opCounts(model) {
  const counts = {};
  for (const { op } of (await graphOf(model)).values) if (op) counts[op] = (counts[op] ?? 0) + 1;
  return counts;
}

export async function graphOf(model) {
  return JSON.parse(splitFile(await model.save()).header.__metadata__.wasmtrain).graph;
}
