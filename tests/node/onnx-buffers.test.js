import { readFileSync } from 'node:fs';
import { checkpoints, loadModel } from 'wasmtrain';
import 'wasmtrain/onnx';
import { DATA, FILE, RUN } from '../fixtures/format-1/onnx-run/run.js';
import { useFolders } from '../support/folders.js';
import { randomTensor, seeded } from '../support/numbers.js';
import { onnxFile } from '../support/onnx-files.js';

const newFolder = useFolders();
const models = [];
afterEach(() => Promise.all(models.splice(0).map((model) => model.dispose())));

async function open(file) {
  models.push(await loadModel(file, { threads: 1, seed: 1 }));
  return models.at(-1);
}

/** The names of the weights that a step moves. Weight decay moves even those without a gradient. */
async function trainedIn(model) {
  const before = await model.getWeights();
  const x = randomTensor(seeded(1), [2, 8, 8]);
  await model.trainStep(
    { x, y: x },
    { loss: 'mse', optimizer: { type: 'adamw', learningRate: 0.1, weightDecay: 0.1 } },
  );
  const after = await model.getWeights();
  return Object.keys(after).filter((name) => String(after[name].data) !== String(before[name].data));
}

const table = (at) => ({ data: Float32Array.from({ length: 64 }, (_, i) => at(i >> 3, i % 8)), shape: [8, 8] });
const angle = (place, pair) => place / 10000 ** (pair / 4);
const random = (shape) => randomTensor(seeded(2), shape, 0.5, 1.5);

/** `op` joins the tensor `name` to the input, and a dense layer follows. */
const fileWith = (op, name, tensor, metadata) =>
  onnxFile({
    inputs: { x: ['batch', 8, 8] },
    initializers: { [name]: tensor, w: random([8, 8]) },
    nodes: [
      [op, ['x', name], 'joined'],
      ['Cast', ['joined'], 'real', { to: 1 }],
      ['MatMul', ['real', 'w'], 'y'],
    ],
    metadata,
  });

test.each([
  ['a mask that is added', 'Add', 't', table((row, column) => (column > row + (row % 2) ? -1e4 : 0))],
  ['a mask that multiplies', 'Mul', 't', table((row, column) => (row * column) % 2)],
  ['a mask that hides nothing', 'Mul', 'attention_mask', table(() => 1)],
  [
    'sines beside cosines',
    'Add',
    't',
    table((row, column) => Math[column % 2 ? 'cos' : 'sin'](angle(row, column >> 1))),
  ],
  ['a rotary table', 'Mul', 't', table((row, column) => Math.sin(angle(row, column % 4)))],
  ["ALiBi's distances", 'Add', 't', table((row, column) => -Math.abs(row - column) / 4)],
  ["an input's mean", 'Sub', 't', random([8])],
  ['a threshold', 'Greater', 't', randomTensor(seeded(3), [8, 8])],
])('%s does not train', async (_, op, name, tensor) => {
  expect(await trainedIn(await open(fileWith(op, name, tensor)))).toEqual(['w']);
});

test.each([
  ['learned positions', 'Add', 't', random([8, 8])],
  ['positions that start at zero', 'Add', 't', table(() => 0)],
  ['a scale that starts at one', 'Mul', 't', table(() => 1)],
  ['a layer that starts as the identity', 'MatMul', 't', table((row, column) => Number(row === column))],
  ['a mask token', 'Add', 'mask_token', random([8])],
  ["a policy's log_std", 'Add', 'log_std', random([8])],
])('%s trains', async (_, op, name, tensor) => {
  expect(await trainedIn(await open(fileWith(op, name, tensor)))).toEqual([name, 'w']);
});

test("PyTorch's own word goes before all else", async () => {
  const signed = (kind) => ({
    'pkg.torch.export.ExportedProgram.graph_signature': `\n# inputs\np_w: PARAMETER target='w'\nb_t: ${kind} target='t'\nx: USER_INPUT\n`,
  });
  expect(await trainedIn(await open(fileWith('MatMul', 't', random([8, 8]), signed('BUFFER'))))).toEqual(['w']);
  expect(await trainedIn(await open(fileWith('Sub', 't', random([8]), signed('PARAMETER'))))).toEqual(['t', 'w']);
});

test('a buffer stays frozen through save and load, until setTrainable thaws it', async () => {
  const model = await open(await (await open(fileWith('Sub', 't', random([8])))).save());
  expect(await trainedIn(model)).toEqual(['w']);
  await model.setTrainable(true);
  expect(await trainedIn(model)).toEqual(['t', 'w']);
});

test('a run that 0.1.0 left unfinished goes on training its buffers, and the next one does not', async () => {
  const store = newFolder();
  const fixture = new URL('../fixtures/format-1/onnx-run/checkpoint.safetensors', import.meta.url);
  const { name, step } = await checkpoints.import(readFileSync(fixture), { store });
  const model = await open(FILE);
  expect(await model.fit(DATA, { ...RUN, checkpoint: { name, store } })).toMatchObject({ resumedFrom: step, steps: 3 });

  const { mask } = await model.getWeights();
  await model.fit(DATA, RUN);
  expect((await model.getWeights()).mask).toEqual(mask);
});
