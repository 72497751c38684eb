// The list of downloaded models, which all tabs share.

import { clearCache, listCache } from 'wasmtrain';
import { find } from './dom.js';
import { replaceRows, storedRow } from './stored-row.js';
import { onChangeElsewhere, tellOtherWindows } from './windows.js';

const MEGABYTES = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

const card = find(document, 'section.downloads');
const status = find(document, 'p.cleared');

async function remove(source?: string): Promise<void> {
  await clearCache(source);
  await noteDownloads();
  status.textContent = 'Deleted. A model downloads again when it is needed.';
  // The button that was pressed is gone.
  status.focus();
}

/** A model may be there in several revisions, which a visitor need not tell apart. */
async function showDownloads(): Promise<void> {
  const sizes = new Map<string, number>();
  for (const { source, bytes } of await listCache()) sizes.set(source, (sizes.get(source) ?? 0) + bytes);
  const rows = [...sizes].map(([source, bytes]) =>
    storedRow(source, [`${MEGABYTES.format(bytes / 1e6)} MB`], { Delete: () => remove(source) }),
  );
  replaceRows(find(card, 'ul.stored'), rows);
  card.hidden = rows.length === 0;
  status.textContent = '';
}

/** Call it when a download has ended, well or not. */
export function noteDownloads(): Promise<void> {
  tellOtherWindows('downloads');
  return showDownloads();
}

export function listDownloads(): Promise<void> {
  find(card, 'button.clear-cache').addEventListener('click', () => void remove());
  onChangeElsewhere('downloads', showDownloads);
  return showDownloads();
}
