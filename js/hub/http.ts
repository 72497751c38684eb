// Requests that outlast a busy server and a broken connection.

import { abortable, onAbort, sleep, throwIfAborted, withTimeout } from '../base/async.js';
import { reasonOf, WasmTrainError } from '../base/errors.js';
import type { Transfer } from '../base/progress.js';
import { host } from '../host.js';

/** The statuses that the hub's own client tries again. */
const PASSING = [408, 429, 500, 502, 503, 504];
const BACKOFF_SECONDS = [0.25, 0.5, 1, 2];
/** The hub's rate limits last five minutes. */
const LONGEST_WAIT = 300;
const LONGEST_SILENCE = 60;
const HURRIED_SECONDS = 5;

export interface Asking extends Transfer {
  token?: string;
  /** The file is one of a folder that we cache ourselves. */
  isOfFolder?: boolean;
  /** The address names a commit, so its content never changes. */
  isPinned?: boolean;
  /** The caller has an older copy, and would rather use that than wait. */
  isHurried?: boolean;
}

/** What tells one content of an address from another. */
export interface Version {
  etag?: string;
  modified?: string;
  length?: number;
}

/** Where a download goes. One that holds the start of a file gets only the rest. */
export interface Sink {
  readonly size: number;
  readonly version?: Version;
  restart(version?: Version): void;
  write(piece: Uint8Array<ArrayBuffer>): void | Promise<void>;
}

/** A failure that may pass. `answer` is there if the server gave one. */
class Setback extends Error {
  constructor(
    message: string,
    readonly answer?: Response,
  ) {
    super(message);
  }
}

/** Servers mark an ETag as weak when they compress. */
const opaque = (etag: string): string => etag.replace(/^W\//, '');

/** Across origins a page sees no ETag unless the server exposes it, but always the date and the length. */
export function isSameVersion(a: Version = {}, b: Version = {}): boolean {
  if (a.etag && b.etag) return opaque(a.etag) === opaque(b.etag);
  return a.modified !== undefined && a.modified === b.modified && a.length === b.length;
}

/** Undefined if the server says nothing that would show a change. `offset` is where the body starts in the file. */
export function versionOf({ headers }: Response, offset = 0): Version | undefined {
  const etag = headers.get('etag') ?? undefined;
  const modified = headers.get('last-modified') ?? undefined;
  const length = headers.has('content-length') ? offset + Number(headers.get('content-length')) : undefined;
  return etag || modified ? { etag, modified, length } : undefined;
}

/** Many servers answer for a missing file with the site's own page. */
export function statusOf({ ok, status, headers }: Response, { isOfFolder }: Asking): number {
  return isOfFolder && ok && headers.get('content-type')?.startsWith('text/html') ? 404 : status;
}

/** In seconds. The hub says it in `RateLimit`. */
function askedWait({ status, headers }: Response): number {
  const reset = status === 429 ? /\bt=(\d+)/.exec(headers.get('ratelimit') ?? '')?.[1] : undefined;
  const after = headers.get('retry-after') ?? reset ?? '';
  return (/^\d+$/.test(after) ? Number(after) : (Date.parse(after) - Date.now()) / 1000) || 0;
}

function overNetwork<T>(step: Promise<T>, seconds = LONGEST_SILENCE): Promise<T> {
  return withTimeout(step, seconds).catch((cause: unknown) => {
    throw new Setback(reasonOf(cause));
  });
}

/** `fetch` itself drops the token at a redirect to another origin, such as the hub's CDN. */
async function send(url: string, asking: Asking, init: RequestInit & { headers?: Record<string, string> }) {
  const { token, isOfFolder, isHurried } = asking;
  const headers = { ...init.headers, ...(token && { authorization: `Bearer ${token}` }) };
  const sending = fetch(url, { ...init, headers, cache: isOfFolder ? 'no-store' : undefined });
  const response = await overNetwork(sending, isHurried ? HURRIED_SECONDS : undefined);
  if (PASSING.includes(response.status)) throw new Setback(`it answered with status ${response.status}`, response);
  return response;
}

/** Repeats `attempt` after a setback. Each one that takes `sink` further than before earns new patience. */
async function persist<T>(url: string, asking: Asking, attempt: (signal: AbortSignal) => Promise<T>, sink?: Sink) {
  const { signal = new AbortController().signal, isHurried } = asking;
  let furthest = sink?.size ?? 0;
  for (let failures = 0; ; failures++) {
    const connection = new AbortController();
    const stopListening = onAbort(signal, () => connection.abort());
    let setback: Setback;
    try {
      return await attempt(connection.signal);
    } catch (error) {
      throwIfAborted(signal);
      if (!(error instanceof Setback)) throw error;
      setback = error;
    } finally {
      stopListening();
      connection.abort();
    }
    if (sink && sink.size > furthest) {
      furthest = sink.size;
      failures = 0;
    }

    const { answer, message } = setback;
    const asked = Math.ceil(answer ? askedWait(answer) : 0);
    const isTooLong = asked > (isHurried ? HURRIED_SECONDS : LONGEST_WAIT);
    if (isTooLong || failures >= (isHurried && !answer ? 1 : BACKOFF_SECONDS.length)) {
      const advice = answer
        ? `Try again ${asked > 0 ? `in ${asked} s` : 'later'}`
        : "Check the connection and the server's CORS headers, and try again";
      throw new WasmTrainError('NETWORK', `The download of ${url} failed: ${message}. ${advice}.`, { cause: setback });
    }
    await sleep(Math.max(asked, BACKOFF_SECONDS[failures]), signal);
  }
}

/** A conditional GET would need a preflight, which many servers fail. */
export function head(url: string, asking: Asking): Promise<Response> {
  return persist(url, asking, (signal) => send(url, asking, { method: 'HEAD', signal }));
}

/** `If-Range` needs a preflight too, so across origins only the version of the answer guards against a change. */
function rangeHeaders(url: string, { size, version: { etag, modified } = {} }: Sink): Record<string, string> {
  const validator = etag?.startsWith('"') ? etag : modified;
  const isOwn = !host().isCrossOrigin?.(url);
  return { range: `bytes=${size}-`, ...(validator && isOwn && { 'if-range': validator }) };
}

function continues(response: Response, { size, version }: Sink, { isPinned }: Asking): boolean {
  const startsThere = response.headers.get('content-range')?.startsWith(`bytes ${size}-`) ?? true;
  return response.status === 206 && startsThere && (isPinned || isSameVersion(version, versionOf(response, size)));
}

async function pour(response: Response, sink: Sink, { onProgress, signal }: Transfer): Promise<void> {
  const total = sink.size + Number(response.headers.get('content-length'));
  const reader = response.body?.getReader();
  while (reader) {
    // In Node a read that follows an abort may never settle.
    const { value } = await overNetwork(abortable(reader.read(), signal));
    if (!value) return;
    await sink.write(value);
    onProgress?.({ phase: 'download', done: sink.size, total: Math.max(total, sink.size) });
  }
}

/** Downloads a file into `sink`. Gives 200, or the status with which the server refused. */
export function receive(url: string, asking: Asking, sink: Sink): Promise<number> {
  const attempt = async (signal: AbortSignal): Promise<number> => {
    const canContinue = sink.size > 0 && (asking.isPinned || sink.version !== undefined);
    const response = await send(url, asking, { signal, headers: canContinue ? rangeHeaders(url, sink) : {} });
    const status = statusOf(response, asking);
    if (status === 200) sink.restart(versionOf(response));
    else if (!canContinue || (status !== 206 && status !== 416)) return status;
    else if (!continues(response, sink, asking)) {
      sink.restart();
      throw new Setback('it changed on the way');
    }
    await pour(response, sink, asking);
    return 200;
  };
  return persist(url, asking, attempt, sink);
}
