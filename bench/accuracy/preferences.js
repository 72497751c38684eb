import { TextGenerator } from 'wasmtrain/text';
import { readInstructions } from '../../tests/support/instructions.js';
import { fetchLanguageModel, SMOLLM2 } from '../../tests/support/language-models.js';

const PAIRS = 300;

export default async function () {
  const { train, test } = readInstructions('preferences');
  const writer = await TextGenerator.fromPretrained(await fetchLanguageModel(SMOLLM2), { quantize: 'q4_0', seed: 1 });
  const { steps } = await writer.fit(train.slice(0, PAIRS));
  const { loss, accuracy } = await writer.evaluate(test, { batchSize: 8 });
  await writer.dispose();
  const title = `${SMOLLM2} in q4_0, after a default fit of ${steps} steps on ${PAIRS} pairs`;
  const unlike = test.filter(({ chosen, rejected }) => chosen !== rejected);
  return [
    { name: `${title}, held-out loss`, value: loss },
    { name: 'held-out pairs in which it prefers the chosen answer', value: accuracy, target: 0.8 },
    { name: 'held-out pairs whose two answers differ', value: unlike.length / test.length },
  ];
}
