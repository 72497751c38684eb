import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { useFolders } from '../support/folders.js';
import { floatBytes, ini } from '../support/nntrainer.js';
import { ROOT } from '../support/paths.js';
import { useSites } from '../support/sample-page.js';

const newFolder = useFolders();
const startSite = useSites();

test('a page loads an INI with its BIN and samples by relative URLs, trains it and exports it', async () => {
  const folder = newFolder();
  const sections = {
    Model: { loss: 'mse', save_path: 'line.bin' },
    Optimizer: { type: 'sgd', learning_rate: 0.25 },
    line: { type: 'fully_connected', input_shape: 1, unit: 1, disable_bias: true },
  };
  await writeFile(join(folder, 'line.ini'), ini(sections));
  await writeFile(join(folder, 'line.bin'), floatBytes([8]));
  await writeFile(join(folder, 'line.dat'), floatBytes([1, 2]));

  const site = await startSite({ mounts: { '/models': folder, '/support': join(ROOT, 'tests/support') } });
  const page = await site.open();
  const weights = await page.evaluate(async () => {
    const { exportNntrainer, readDat } = await import('wasmtrain/nntrainer');
    const model = await wasmtrain.loadModel('models/line.ini');
    await model.fit(await readDat('models/line.dat', model));
    return [...new Float32Array((await exportNntrainer(model)).buffer)];
  });
  expect(weights).toEqual([5]);
});
