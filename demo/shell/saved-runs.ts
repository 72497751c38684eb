// The rows of the list of saved runs.

import type { CheckpointInfo } from 'wasmtrain';
import { storedRow } from './stored-row.js';
import type { Run, SavedRun } from './runs.js';

const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

interface Handlers {
  open: (run: SavedRun) => unknown;
  remove: (run: Pick<Run, 'name' | 'title'>) => unknown;
}

function progressOf({ checkpoint, verdict }: SavedRun): string {
  if (!checkpoint) return 'Stopped before its first step';
  if (!checkpoint.finished) return `Stopped at step ${checkpoint.step} of ${checkpoint.totalSteps}`;
  return verdict ? `Finished: ${verdict}` : 'Finished';
}

/** `here` says whether it is this window's run, and whether this window is training it. */
export function savedRunRow(
  run: SavedRun,
  here: { isOpen: boolean; isTraining: boolean },
  { open, remove }: Handlers,
): HTMLElement {
  const isElsewhere = run.isInUse && !here.isTraining;
  const progress = isElsewhere ? 'Training in another window' : here.isTraining ? 'Training now' : progressOf(run);
  const actions = { [run.checkpoint?.finished ? 'Open' : 'Resume']: () => open(run), Delete: () => remove(run) };
  const details = [run.about ?? '', `Started ${TIME.format(run.startedAt)} · ${progress}`];
  const row = storedRow(run.title, details, isElsewhere ? {} : actions);
  row.setAttribute('aria-current', String(here.isOpen));
  return row;
}

export function leftoverRow({ name, savedAt }: CheckpointInfo, { remove }: Handlers): HTMLElement {
  const title = 'What is left of a deleted run';
  const details = [`Saved ${TIME.format(savedAt)} · It takes up room, and cannot be opened without its data`];
  return storedRow(title, details, { Delete: () => remove({ name, title }) });
}
