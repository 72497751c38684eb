import { loadModel } from 'wasmtrain';
import 'wasmtrain/nntrainer';

export const textBytes = (text) => new TextEncoder().encode(text);
export const floatBytes = (values) => new Uint8Array(Float32Array.from(values).buffer);

/** The bytes of an INI, from an object of sections that are objects of keys. */
export function ini(sections) {
  const lines = Object.entries(sections).flatMap(([name, keys]) => [
    `[${name}]`,
    ...Object.entries(keys).map(([key, value]) => `${key} = ${value}`),
  ]);
  return textBytes(lines.join('\n'));
}

export async function withModel(source, work) {
  const model = await loadModel(source, { seed: 1, threads: 2 });
  try {
    return await work(model);
  } finally {
    await model.dispose();
  }
}
