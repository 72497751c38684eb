// Two small networks in the form that `onnxFile` takes, spelled as PyTorch's exporters do.

import { randomTensor, seeded } from './numbers.js';
import { ids, ints, scalar } from './onnx-files.js';

function weights(shapes) {
  const random = seeded(1);
  return Object.fromEntries(
    Object.entries(shapes).map(([name, shape]) => [name, randomTensor(random, shape, name.endsWith('var') ? 0.5 : -1)]),
  );
}

export function convolutional(batch = 'batch') {
  const norm = { 'bn.weight': [4], 'bn.bias': [4], 'bn.running_mean': [4], 'bn.running_var': [4] };
  return {
    inputs: { x: [batch, 2, 3, 4] },
    initializers: {
      ...weights({ 'conv.weight': [4, 2, 3, 3], ...norm, 'fc.weight': [3, 48], 'fc.bias': [3] }),
      scales: { data: Float32Array.of(1, 1, 2, 2), shape: [4] },
      pads: ints(0, 0, 1, 1, 0, 0, 1, 1),
      flat: ints(batch === 'batch' ? -1 : batch, 48),
      half: scalar(0.5),
    },
    nodes: [
      ['Resize', ['x', '', 'scales'], 'large', { mode: 'linear' }],
      ['Pad', ['large', 'pads'], 'padded', { mode: 'reflect' }],
      ['Conv', ['padded', 'conv.weight'], 'mixed', { strides: [1, 1] }],
      ['BatchNormalization', ['mixed', ...Object.keys(norm)], 'normal'],
      ['Relu', ['normal'], 'active'],
      ['MaxPool', ['active'], 'features', { kernel_shape: [2, 2], strides: [2, 2] }],
      ['Reshape', ['features', 'flat'], 'row'],
      ['Gemm', ['row', 'fc.weight', 'fc.bias'], 'logits', { transB: 1 }],
      ['Mul', ['logits', 'half'], 'y'],
    ],
  };
}

export function encoder() {
  return {
    inputs: { ids: ids('batch', 'length'), mask: ids('batch', 'length') },
    initializers: {
      ...weights({ words: [5, 4], places: [8, 4], query: [4, 4], gain: [4] }),
      ...{ zero: ints(0), one: ints(1), two: ints(2), middle: ints(1, 2), split: ints(2, -1), rest: ints(-1) },
      ...{ positions: ints(0, 1, 2, 3, 4, 5, 6, 7), unit: scalar(1), hidden: scalar(-1e4), root: scalar(Math.SQRT2) },
    },
    nodes: [
      ['Shape', ['ids'], 'sizes'],
      ['Slice', ['sizes', 'one', 'two'], 'length'],
      ['Slice', ['positions', 'zero', 'length'], 'used'],
      ['Gather', ['words', 'ids'], 'meaning'],
      ['Gather', ['places', 'used'], 'place'],
      ['Add', ['meaning', 'place'], 'tokens'],
      ['MatMul', ['tokens', 'query'], 'projected'],
      ['Concat', ['sizes', 'split'], 'byHead', { axis: 0 }],
      ['Reshape', ['projected', 'byHead'], 'heads'],
      ['Transpose', ['heads'], 'q', { perm: [0, 2, 1, 3] }],
      ['Transpose', ['heads'], 'k', { perm: [0, 2, 3, 1] }],
      ['MatMul', ['q', 'k'], 'raw'],
      ['Div', ['raw', 'root'], 'scores'],
      ['Unsqueeze', ['mask', 'middle'], 'wide'],
      ['Cast', ['wide'], 'real', { to: 1 }],
      ['Sub', ['unit', 'real'], 'isPadding'],
      ['Mul', ['isPadding', 'hidden'], 'bias'],
      ['Add', ['scores', 'bias'], 'masked'],
      ['Softmax', ['masked'], 'shares', { axis: -1 }],
      ['MatMul', ['shares', 'q'], 'attended'],
      ['Transpose', ['attended'], 'byToken', { perm: [0, 2, 1, 3] }],
      ['Concat', ['sizes', 'rest'], 'joined', { axis: 0 }],
      ['Reshape', ['byToken', 'joined'], 'rows'],
      ['LayerNormalization', ['rows', 'gain'], 'normal'],
      ['ReduceMean', ['normal', 'one'], 'y', { keepdims: 0 }],
    ],
  };
}
