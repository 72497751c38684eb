// What the fuzz tests of model formats share.

import { expect } from '@jest/globals';
import { ops, WasmTrainError } from 'wasmtrain';
import { randomTensor, seeded } from './numbers.js';
import { splitFile } from './safetensors.js';

export const ROUNDS = Number(process.env.FUZZ_ROUNDS ?? 60);
const LARGEST_HEAP = 256 << 20;

export const pick = (random, choices) => choices[Math.floor(random() * choices.length)];

/** Gives the code of the error, or 'ok'. Any other kind of failure is thrown. */
export async function attempt(promise, codes) {
  try {
    await promise;
    return 'ok';
  } catch (error) {
    if (error instanceof WasmTrainError && codes.includes(error.code)) return error.code;
    throw error;
  }
}

/** Two samples for each input of the model. An input too large to make up gets too few values. */
function samplesFor({ graph }) {
  const inputs = graph.values.filter(({ kind }) => kind === 'input');
  return Object.fromEntries(
    inputs.map(({ name, shape }) => {
      const sizes = [2, ...shape.map((size) => Math.min(size < 0 ? 4 : size, 16))];
      const { data } = randomTensor(seeded(1), sizes, 0, 4);
      return [name, { data: data.map(Math.floor), shape: sizes }];
    }),
  );
}

export async function exercise(model) {
  const refusals = ['INVALID_ARGUMENT', 'NON_FINITE', 'OUT_OF_MEMORY', 'UNSUPPORTED'];
  const saved = await model.save();
  const x = samplesFor(JSON.parse(splitFile(saved).header.__metadata__.wasmtrain));
  await attempt(model.predict(x), refusals);
  expect(await model.save()).toEqual(saved);
  const outcome = await attempt(model.trainStep({ x, y: [0, 1] }, { loss: (output) => ops.square(output) }), refusals);
  if (outcome !== 'ok') expect(await model.save()).toEqual(saved);
  expect((await model.memory()).heapBytes).toBeLessThan(LARGEST_HEAP);
  return outcome;
}
