// Runs ONNX files in onnxruntime-web, on its WebAssembly backend.

import { env, InferenceSession, Tensor } from 'onnxruntime-web';

env.wasm.numThreads = 1;
env.logLevel = 'error';

function feed({ data, shape }) {
  return data instanceof Int32Array
    ? new Tensor('int64', BigInt64Array.from(data, BigInt), shape)
    : new Tensor('float32', data, shape);
}

/**
 * Gives the outputs, by name, for each of `batches`. A batch is a tensor, or tensors by name. An Int32Array goes in as
 * int64.
 */
export async function runOnnx(bytes, batches) {
  const session = await InferenceSession.create(bytes);
  try {
    const answers = [];
    for (const batch of batches) {
      const inputs = 'data' in batch ? [[session.inputNames[0], batch]] : Object.entries(batch);
      const outputs = await session.run(Object.fromEntries(inputs.map(([name, tensor]) => [name, feed(tensor)])));
      const entries = Object.entries(outputs).map(([name, { data, dims }]) => [name, { data, shape: [...dims] }]);
      answers.push(Object.fromEntries(entries));
    }
    return answers;
  } finally {
    await session.release();
  }
}
