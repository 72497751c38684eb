import { readFileSync } from 'node:fs';
import { checkpoints } from 'wasmtrain';
import { TASK_RUNS } from '../fixtures/format-1/tasks.js';
import { MemoryStore } from '../support/memory-store.js';

const read = (file) => readFileSync(new URL(`../fixtures/format-1/tasks/${file}`, import.meta.url));
const nextLosses = JSON.parse(read('next-losses.json'));

let task;
afterEach(() => task?.dispose());

test.each(Object.keys(TASK_RUNS))('the stored task "%s" opens, and carries on its run', async (name) => {
  const [Task, data, options] = TASK_RUNS[name];
  const store = new MemoryStore();
  const { step } = await checkpoints.import(read(`${name}.checkpoint.safetensors`), { store });
  task = await Task.load(read(`${name}.safetensors`));

  const losses = [];
  function onStep({ loss }) {
    losses.push(loss);
    task.model.stop();
  }
  const { resumedFrom } = await task.fit(data, { ...options, checkpoint: { name, store }, onStep });
  expect(resumedFrom).toBe(step);
  expect(losses[0]).toBeCloseTo(nextLosses[name], 4);
});
