// MiniLM on BANKING77, with every layer tuned and default options.

import { tuneOnIntents } from '../../tests/support/banking77.js';

export default async function () {
  const onEpoch = ({ epoch, loss }) => console.error(`banking77: epoch ${epoch}, loss ${loss.toFixed(3)}`);
  const { accuracy } = await tuneOnIntents({ tune: 'all', onEpoch }, { threads: 1 });
  return [{ name: "banking77, MiniLM, tune: 'all'", value: accuracy, target: 0.91 }];
}
