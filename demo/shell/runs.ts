// Saved runs. A checkpoint resumes only on the data that it began with, so each run keeps a copy of its data, and
// whatever the user changes afterwards cannot harm it.

import { openDB, type DBSchema } from 'idb';
import { checkpoints, type CheckpointInfo } from 'wasmtrain';

export interface Run {
  /** Also its checkpoint's. */
  name: string;
  task: string;
  modelId: string;
  title: string;
  startedAt: number;
}

/** One that stopped before its first step has no checkpoint. */
export type SavedRun = Run & { checkpoint?: CheckpointInfo };

interface Schema extends DBSchema {
  runs: { key: string; value: Run };
  data: { key: string; value: unknown };
}

const database = openDB<Schema>('wasmtrain-demo-runs', 1, {
  upgrade(created) {
    created.createObjectStore('runs', { keyPath: 'name' });
    created.createObjectStore('data');
  },
});

export function timeOf({ checkpoint, startedAt }: SavedRun): number {
  return checkpoint?.savedAt ?? startedAt;
}

export async function addRun(run: Run, data: unknown): Promise<void> {
  const both = (await database).transaction(['runs', 'data'], 'readwrite');
  await Promise.all([both.objectStore('runs').put(run), both.objectStore('data').put(data, run.name), both.done]);
}

/** The latest first. */
export async function listRuns(task: string): Promise<SavedRun[]> {
  const [runs, saved] = await Promise.all([(await database).getAll('runs'), checkpoints.list()]);
  return runs
    .filter((run) => run.task === task)
    .map((run) => ({ ...run, checkpoint: saved.find(({ name }) => name === run.name) }))
    .sort((a, b) => timeOf(b) - timeOf(a));
}

export async function dataOf({ name, title }: Run): Promise<unknown> {
  const data = await (await database).get('data', name);
  if (data === undefined) throw new Error(`“${title}” has been deleted in another window.`);
  return data;
}

export async function deleteRun({ name }: Run): Promise<void> {
  // This goes first, since it refuses a run that another window is training.
  await checkpoints.delete(name);
  const both = (await database).transaction(['runs', 'data'], 'readwrite');
  await Promise.all([both.objectStore('runs').delete(name), both.objectStore('data').delete(name), both.done]);
}
