import { tuneOnIntents } from '../../tests/support/banking77.js';

export default async function () {
  const { accuracy } = await tuneOnIntents();
  return [{ name: "banking77, MiniLM, tune: 'head'", value: accuracy, target: 0.87 }];
}
