import type { CheckpointInfo } from 'wasmtrain';
import { element } from './dom.js';

const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });

/** A row for an entry of `checkpoints.list()`, with a button for each action. */
export function savedRunRow(title: string, saved: CheckpointInfo, actions: Record<string, () => unknown>): HTMLElement {
  const progress = saved.finished ? 'Finished' : `Stopped at step ${saved.step} of ${saved.totalSteps}`;
  const buttons = Object.entries(actions).map(([name, onclick]) => {
    const button = element('button', { onclick }, name);
    button.setAttribute('aria-label', `${name} ${title}`);
    return button;
  });
  const detail = element('span', { className: 'hint' }, `${progress} · ${TIME.format(saved.savedAt)}`);
  return element('li', { className: 'row' }, element('div', {}, element('strong', {}, title), detail), ...buttons);
}
