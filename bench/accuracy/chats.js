import { TextGenerator } from 'wasmtrain/text';
import { fetchLanguageModel, SMOLLM2 } from '../../tests/support/language-models.js';
import { BAKERY_CHATS as chats } from '../bakery.js';

export default async function () {
  const writer = await TextGenerator.fromPretrained(await fetchLanguageModel(SMOLLM2), { seed: 1 });
  const { steps } = await writer.fit(chats);
  let learned = 0;
  for (const { messages } of chats) {
    const answer = await writer.generate([messages[0]], { temperature: 0, maxNewTokens: 30 });
    if (answer === messages[1].content) learned++;
  }
  await writer.dispose();
  return [
    {
      name: `${SMOLLM2}, replies word for word after a default fit of ${steps} steps`,
      value: learned,
      target: chats.length,
    },
  ];
}
