// The library's errors and warnings advise a programmer. A visitor needs what happened, and what this page offers.

import { WasmTrainError, type ErrorCode } from 'wasmtrain';

const NO_ROOM =
  'This browser will not store any more. Delete saved runs or downloaded models, or leave private browsing.';
const UNREADABLE = 'The file could not be opened. It may be a folder, or have been moved.';
const UNEXPLAINED = 'Something went wrong. Try again, or try other data.';

export const CODE_MISSING = 'A part of this page did not download. Check your connection, and reload the page.';

const BY_CODE: Partial<Record<ErrorCode, string>> = {
  NETWORK: 'The download did not finish. Check your connection, and try again.',
  NOT_FOUND: 'The site that has this model does not offer it at the moment. Try again later, or choose another model.',
  STORAGE: `${NO_ROOM} Until then, a reload may lose progress or download the model again.`,
  BUSY: 'This run is being trained in another window.',
  CHECKPOINT_MISMATCH: 'This run cannot be carried on, because its model or this page has changed. Start a new one.',
  OUT_OF_MEMORY: 'This device has run out of memory. Close other tabs, or choose a smaller model or less data.',
  NON_FINITE: 'Training went off course and was stopped. Look for extreme values in the data, and start a new run.',
  WORKER_FAILED: 'The browser stopped the training, perhaps for lack of memory. Try again.',
  UNSUPPORTED: 'This browser cannot run this model. Update it, or choose another model.',
  DISPOSED: 'This run has been closed.',
};

const BY_NAME: Record<string, string | undefined> = {
  QuotaExceededError: NO_ROOM,
  SecurityError: 'This browser does not let the page store anything. Allow site data, and reload the page.',
  NotFoundError: UNREADABLE,
  NotReadableError: UNREADABLE,
};

/** How Chromium, Firefox, Safari, Vite and the library each say it. */
const FAILED_IMPORT = /dynamically imported module|importing a module script|unable to preload|^The code for /i;

const QUOTED = /"(?:[^"\\]|\\.)*"/g;
const SENTENCE = new RegExp(`(?:${QUOTED.source}|.)+?(?:\\.(?= |$)|$)`, 'gs');
const FOR_PROGRAMMERS =
  /\b([Pp]ass|[Cc]all|[Rr]aise|[Ll]ist (it|the)|type in|option|checkpoint|CORS|null|[a-z]+[A-Z]\w+)\b|https?:/;

/** As in `Save it as UTF-8, or for a table pass its "encoding".` */
const OPTION_CLAUSE = /, or (for a table )?pass [^.]*/g;

/** Such as `rows[12]`, which counts within a part of the data that the visitor never sees. */
const ARGUMENT = /\b(?:rows|examples|validation|inputs?|data)\[\d+\](?:\.\w+)?/g;

/** A fault in the data is named well, down to its cell. Only the advice may not apply. */
export function withoutOptions(message: string): string {
  const sentences: string[] = message.replace(OPTION_CLAUSE, '').match(SENTENCE) ?? [];
  const kept = sentences.filter((sentence) => !FOR_PROGRAMMERS.test(sentence.replace(QUOTED, '')));
  const text = kept.join('').trim().replace(ARGUMENT, 'one example');
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function isFailedImport(thrown: unknown): boolean {
  return thrown instanceof Error && FAILED_IMPORT.test(thrown.message);
}

function reworded({ code, message }: WasmTrainError): string {
  const isAboutData = code === 'UNSUPPORTED' && message.search(ARGUMENT) >= 0;
  return (!isAboutData && BY_CODE[code]) || withoutOptions(message);
}

/** Empty if there is nothing in it for a visitor. */
export function warningOf(warning: WasmTrainError): string {
  const isAboutServer = warning.code === 'NETWORK' || warning.code === 'NOT_FOUND';
  return isAboutServer ? 'The model’s site is not answering, so the copy in this browser is used.' : reworded(warning);
}

export function messageOf(thrown: unknown): string {
  if (isFailedImport(thrown)) return CODE_MISSING;
  if (thrown instanceof WasmTrainError) return reworded(thrown) || UNEXPLAINED;
  // The demo's own errors are plain ones, and are written for the visitor.
  if (thrown instanceof Error && thrown.name === 'Error') return thrown.message;
  return (thrown instanceof Error && BY_NAME[thrown.name]) || UNEXPLAINED;
}
