import { element, named } from './dom.js';
import { timeOf, type SavedRun } from './runs.js';

const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });

function progressOf({ checkpoint }: SavedRun): string {
  if (!checkpoint) return 'Stopped before its first step';
  return checkpoint.finished ? 'Finished' : `Stopped at step ${checkpoint.step} of ${checkpoint.totalSteps}`;
}

export function savedRunRow(
  run: SavedRun,
  { isTraining, open, remove }: { isTraining: boolean; open: () => unknown; remove: () => unknown },
): HTMLElement {
  const button = (action: string, onclick: () => unknown) =>
    named(`${action} ${run.title}`, element('button', { onclick }, action));
  const detail = `${isTraining ? 'Training now' : progressOf(run)} · ${TIME.format(timeOf(run))}`;
  return element(
    'li',
    { className: 'row' },
    element('div', {}, element('strong', {}, run.title), element('span', { className: 'hint' }, detail)),
    button(run.checkpoint?.finished ? 'Open' : 'Resume', open),
    button('Delete', remove),
  );
}
