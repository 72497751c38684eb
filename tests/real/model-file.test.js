import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { layers } from 'wasmtrain';
import { runPython } from '../support/python.js';
import { classifier, clusters, load } from '../support/small-models.js';

let folder;
beforeAll(async () => (folder = await mkdtemp(join(tmpdir(), 'wasmtrain-files-'))));
afterAll(() => rm(folder, { recursive: true }));

test("Python's safetensors opens a model file, and what it writes back loads", async () => {
  const model = await classifier([layers.batchNorm({ name: 'nörm' })]);
  await model.fit(clusters(12), { loss: 'crossEntropy' });
  await model.setTrainable(['head.weight']);
  const [path, dtypes] = [join(folder, 'model.safetensors'), ['float32', 'bfloat16', 'float16']];
  await writeFile(path, await model.save());

  const { weights, rounded } = await runPython(new URL('model_file.py', import.meta.url), { path, dtypes });
  expect(weights).toEqual(await model.getWeights());
  for (const dtype of dtypes) expect(await (await load(`${path}.${dtype}`)).getWeights()).toEqual(rounded[dtype]);
});
