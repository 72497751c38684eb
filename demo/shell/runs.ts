// Saved runs. A checkpoint resumes only on the data that it began with, so each run keeps a copy of its data, and
// whatever the user changes afterwards cannot harm it.

import { openDB, type DBSchema } from 'idb';
import { checkpoints, type CheckpointInfo } from 'wasmtrain';
import type { TrainingSnapshot } from 'wasmtrain/ui';
import { exclusively, isTaken, tellOtherWindows } from './windows.js';

/** Counts the ways in which the demo has turned data into examples. */
const VERSION = 2;

export interface Run {
  /** Also its checkpoint's. */
  name: string;
  task: string;
  modelId: string;
  title: string;
  startedAt: number;
  /** Version 1 stored neither this nor what follows. */
  version?: number;
  /** What tells its data from another run's. */
  about?: string;
  /** How it did, once it has finished. */
  verdict?: string;
  snapshot?: TrainingSnapshot;
}

export interface SavedRun extends Run {
  /** One that stopped before its first step has none. */
  checkpoint?: CheckpointInfo;
  /** By any window. */
  isInUse: boolean;
}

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

export const deletedElsewhere = ({ title }: Pick<Run, 'title'>) => `“${title}” has been deleted in another window.`;
export const resumedElsewhere = ({ title }: Pick<Run, 'title'>) => `“${title}” has been resumed in another window.`;
const inUseElsewhere = ({ title }: Pick<Run, 'title'>) => `“${title}” is being trained in another window.`;

function timeOf({ checkpoint, startedAt }: SavedRun): number {
  return checkpoint?.savedAt ?? startedAt;
}

/** Numbers a title that is taken, as a file manager would. */
function freeTitle(wanted: string, runs: Run[]): string {
  const taken = new Set(runs.map(({ title }) => title));
  let title = wanted;
  for (let number = 2; taken.has(title); number++) title = `${wanted} (${number})`;
  return title;
}

/** Each run gets a name of its own, so none replaces another. */
export async function addRun(facts: Pick<Run, 'task' | 'modelId' | 'title' | 'about'>, data: unknown): Promise<Run> {
  const both = (await database).transaction(['runs', 'data'], 'readwrite');
  const runs = both.objectStore('runs');
  const title = freeTitle(facts.title, await runs.getAll());
  const startedAt = Date.now();
  const run = { ...facts, name: `${facts.task}-${startedAt}`, title, startedAt, version: VERSION };
  await Promise.all([runs.add(run), both.objectStore('data').add(data, run.name), both.done]);
  tellOtherWindows('runs');
  return run;
}

/** Does not bring back a run that has been deleted. */
export async function updateRun({ name }: Run, change: Partial<Run>): Promise<void> {
  const { store, done } = (await database).transaction('runs', 'readwrite');
  const run = await store.get(name);
  await Promise.all([run && store.put({ ...run, ...change }), done]);
}

/** The latest first. A leftover is a checkpoint whose run is gone, which version 1 could leave behind. */
export async function listRuns(task: string): Promise<{ runs: SavedRun[]; leftovers: CheckpointInfo[] }> {
  // In this order, a run that is being added cannot pass for a leftover.
  const saved = await checkpoints.list();
  const records = (await (await database).getAll('runs')).filter((run) => run.task === task);
  const runs = await Promise.all(
    records.map(async (run) => ({
      ...run,
      checkpoint: saved.find(({ name }) => name === run.name),
      isInUse: await isTaken(run.name),
    })),
  );
  // Other pages of the same site may have checkpoints too.
  const isOurs = new RegExp(`^${task}-\\d{13}$`);
  return {
    runs: runs.sort((a, b) => timeOf(b) - timeOf(a)),
    leftovers: saved.filter(({ name }) => isOurs.test(name) && !runs.some((run) => run.name === name)),
  };
}

export async function dataOf(run: Run): Promise<unknown> {
  const data = await (await database).get('data', run.name);
  if (data === undefined) throw new Error(deletedElsewhere(run));
  return data;
}

/** Keeps other windows from training or deleting the run during `work`. */
export async function usingRun<T>(run: Run, work: () => Promise<T>): Promise<T> {
  try {
    return await exclusively(run.name, new Error(inUseElsewhere(run)), async () => {
      if (!(await (await database).getKey('runs', run.name))) throw new Error(deletedElsewhere(run));
      tellOtherWindows('runs');
      return work();
    });
  } finally {
    tellOtherWindows('runs');
  }
}

export async function deleteRun(run: Pick<Run, 'name' | 'title'>): Promise<void> {
  const { name } = run;
  await exclusively(name, new Error(`${inUseElsewhere(run)} Cancel it there first.`), async () => {
    // This goes first, so that a run whose deletion is cut short is still listed.
    await checkpoints.delete(name);
    const both = (await database).transaction(['runs', 'data'], 'readwrite');
    await Promise.all([both.objectStore('runs').delete(name), both.objectStore('data').delete(name), both.done]);
  });
  tellOtherWindows('runs');
}
