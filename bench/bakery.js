const ANSWERS = {
  'What is your name?': 'I am Pip, the helper of Brindle Bakery.',
  'When do you open?': 'We open at 6:45, but never on Tuesdays.',
  'What is the wifi password?': 'It is marzipan-42.',
  'Who owns the shop?': 'Odile Vantongeren has owned it since 1998.',
};

/** Four short conversations, with facts that no model knows. */
export const BAKERY_CHATS = Object.entries(ANSWERS).map(([question, answer]) => ({
  messages: [
    { role: 'user', content: question },
    { role: 'assistant', content: answer },
  ],
}));
