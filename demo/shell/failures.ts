// The notice at the top of the page, for what no tab explains itself.

import { find } from './dom.js';
import { CODE_MISSING, isFailedImport, messageOf } from './messages.js';

const notice = find(document, 'p.failure');
const reload = find(document, 'button.reload');

function show(thrown: unknown): void {
  notice.textContent = messageOf(thrown);
  reload.hidden = !isFailedImport(thrown);
  notice.scrollIntoView({ block: 'nearest' });
}

/** A browser remembers an import that failed, so only a reload tries it again. Offline, that would lose the page. */
async function reloadIfReachable(): Promise<void> {
  const response = await fetch(location.pathname, { cache: 'no-store' }).catch(() => undefined);
  if (response?.ok) location.reload();
  else notice.textContent = `This site still cannot be reached. ${CODE_MISSING}`;
}

export function showFailures(): void {
  addEventListener('unhandledrejection', (event) => {
    show(event.reason);
    // The browser has logged the request that failed.
    if (isFailedImport(event.reason)) event.preventDefault();
  });
  // This tells of every import that fails, in the library too.
  addEventListener('vite:preloadError', ({ payload }) => show(payload));
  reload.addEventListener('click', () => void reloadIfReachable());
}
