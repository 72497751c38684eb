import { TextGenerator } from 'wasmtrain/text';
import { fetchLanguageModel, SMOLLM2 } from '../../tests/support/language-models.js';

const ANSWERS = {
  'What is your name?': 'I am Pip, the helper of Brindle Bakery.',
  'When do you open?': 'We open at 6:45, but never on Tuesdays.',
  'What is the wifi password?': 'It is marzipan-42.',
  'Who owns the shop?': 'Odile Vantongeren has owned it since 1998.',
};

export default async function () {
  const writer = await TextGenerator.fromPretrained(await fetchLanguageModel(SMOLLM2), { seed: 1 });
  const chats = Object.entries(ANSWERS).map(([question, answer]) => ({
    messages: [
      { role: 'user', content: question },
      { role: 'assistant', content: answer },
    ],
  }));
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
