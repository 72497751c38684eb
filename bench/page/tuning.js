// Steps of a task on real texts, whose lengths differ.

import { TextClassifier, TextGenerator } from 'wasmtrain/text';
import { WORKLOADS } from './catalog.js';
import { epochRounds } from './epochs.js';
import { fromHub } from './models.js';

const TASKS = { minilm: TextClassifier, smollm2: TextGenerator };

export default async function ({ name, threads, examples, options }) {
  const task = await fromHub(TASKS[name], WORKLOADS[name].sizes.id, { seed: 1, threads });
  const fit = (more) => task.fit(examples, { ...options, ...more });
  return { round: epochRounds(fit, examples.length / options.batchSize), close: () => task.dispose() };
}
