// A default fit over 4-bit weights, against PEFT over the same values, and what each way to export keeps of it.

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { TextGenerator } from 'wasmtrain/text';
import { writeFiles } from '../../tests/support/folders.js';
import { readInstructions } from '../../tests/support/instructions.js';
import { fetchLanguageModel, SMOLLM2 } from '../../tests/support/language-models.js';
import { runPython } from '../../tests/support/python.js';

const { train, test } = readInstructions('instructions');
const lossOf = async (writer) => (await writer.evaluate(test, { batchSize: 8 })).loss;

async function lossAfterLoading(source, options) {
  const writer = await TextGenerator.fromPretrained(source, options);
  return lossOf(writer).finally(() => writer.dispose());
}

export default async function* () {
  const root = mkdtempSync(join(tmpdir(), 'wasmtrain-instructions-'));
  const writer = await TextGenerator.fromPretrained(await fetchLanguageModel(SMOLLM2), { quantize: 'q4_0', seed: 1 });
  try {
    const folder = writeFiles(join(root, 'base'), await writer.exportPretrained());
    yield { name: `${SMOLLM2} in q4_0, held-out loss before`, value: await lossOf(writer) };
    const { steps } = await writer.fit(train, { shuffle: false });
    const theirs = await runPython(new URL('instructions_peft.py', import.meta.url), { folder, train, test });
    yield {
      name: `after ${steps} steps`,
      value: await lossOf(writer),
      target: `within 3% of PEFT's ${theirs.toFixed(4)}`,
    };

    yield { name: 'exported in its own types', value: await lossAfterLoading(await writer.exportGguf()) };
    yield { name: 'exported as q8_0', value: await lossAfterLoading(await writer.exportGguf({ quantize: 'q8_0' })) };
    const merged = writeFiles(join(root, 'merged'), await writer.exportPretrained());
    yield {
      name: 'merged and rounded to the nearest q4_0',
      value: await lossAfterLoading(merged, { quantize: 'q4_0' }),
    };
  } finally {
    await writer.dispose();
    rmSync(root, { recursive: true });
  }
}
