// ONNX Runtime Web on the graphs of make_graphs.py: training in 1.19.2, the last version that has it, and forward
// passes in the current one.

import { WORKLOADS } from '../page/catalog.js';
import { roundOf } from '../page/rounds.js';
import { batchOf } from './data.js';

const OPTIONS = { executionProviders: ['wasm'], graphOptimizationLevel: 'all' };

async function load(module, threads) {
  const ort = await import(`./node_modules/${module}`);
  ort.env.wasm.numThreads = threads;
  return ort;
}

function feedsOf(ort, name) {
  const tensor = ({ data, shape }) =>
    new ort.Tensor(data instanceof Int32Array ? BigInt64Array.from(data, BigInt) : data, shape);
  const { x, y } = batchOf(WORKLOADS[name], true);
  return { x: tensor(x), y: tensor(y) };
}

async function training({ name, threads, graphs }) {
  const ort = await load('onnxruntime-web-training/dist/ort.training.wasm.min.mjs', threads);
  const files = {
    checkpointState: `${graphs}/checkpoint`,
    trainModel: `${graphs}/training_model.onnx`,
    optimizerModel: `${graphs}/optimizer_model.onnx`,
  };
  const session = await ort.TrainingSession.create(files, OPTIONS);
  const { x, y } = feedsOf(ort, name);
  return async () => {
    const outputs = await session.runTrainStep({ x, labels: y });
    await session.runOptimizerStep();
    await session.lazyResetGrad();
    return outputs[session.trainingOutputNames[0]].data[0];
  };
}

async function forward({ name, threads, graphs }) {
  const ort = await load('onnxruntime-web/dist/ort.wasm.min.mjs', threads);
  const session = await ort.InferenceSession.create(`${graphs}/forward.onnx`, OPTIONS);
  const { x } = feedsOf(ort, name);
  return async () => {
    const { logits } = await session.run({ x });
    if (!Number.isFinite(logits.data[0])) throw new Error('Its output is not finite.');
  };
}

export default async (request) => ({ round: roundOf(await (request.isTraining ? training : forward)(request)) });
