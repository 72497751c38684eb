// Waiting, in ways that always end.

/** A timer that is set for longer fires at once. */
export const LONGEST_TIMER = 2 ** 31 - 1;

export function ignore(): void {}

export function abortReason(signal: AbortSignal): unknown {
  // Chrome before 98 gives no reason.
  return 'reason' in signal ? signal.reason : new DOMException('The operation was aborted.', 'AbortError');
}

export function throwIfAborted(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw abortReason(signal);
}

/** Calls `listener` on abort, or now if that is past. Returns the function that stops listening. */
export function onAbort(signal: AbortSignal | undefined, listener: (reason: unknown) => void): () => void {
  if (!signal) return ignore;
  const notify = (): void => listener(abortReason(signal));
  if (signal.aborted) notify();
  signal.addEventListener('abort', notify);
  return () => signal.removeEventListener('abort', notify);
}

/** Stops waiting on abort. The work itself goes on. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const stopListening = onAbort(signal, reject);
    void work.then(resolve, reject).finally(stopListening);
  });
}

/** Rejects on abort. */
export function sleep(seconds: number, signal: AbortSignal): Promise<void> {
  let timer: ReturnType<typeof setTimeout>;
  const elapsed = new Promise<void>((resolve) => (timer = setTimeout(resolve, seconds * 1000)));
  return abortable(elapsed, signal).finally(() => clearTimeout(timer));
}

export function withTimeout<T>(work: Promise<T>, seconds: number): Promise<T> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(new Error(`it gave no answer in ${seconds} s`));
    const timer = setTimeout(giveUp, Math.min(seconds * 1000, LONGEST_TIMER));
    void work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** A promise that whoever holds it can resolve. */
export class Latch<T = void> {
  open: (value: T) => void = ignore;
  readonly opened = new Promise<T>((resolve) => (this.open = resolve));
}

/** Runs work one piece at a time, in the order of asking. */
export class Turns {
  #last: Promise<unknown> = Promise.resolve();
  #unfinished = 0;

  get isBusy(): boolean {
    return this.#unfinished > 0;
  }

  /** An abort gives up the place in the line. Once `work` has begun, heeding the signal is up to it. */
  take<T>(work: () => T | Promise<T>, signal?: AbortSignal): Promise<T> {
    const before = this.#last;
    this.#unfinished++;
    const result = abortable(before, signal)
      .then(work)
      .finally(() => this.#unfinished--);
    this.#last = result.then(ignore, () => before);
    return result;
  }

  /** Waits until no work is left, counting what is added meanwhile. */
  async drain(): Promise<void> {
    while (this.isBusy) await this.#last;
  }
}

interface Reporting {
  signal?: AbortSignal;
  onProgress?: (progress: unknown) => unknown;
}

/** Nothing waits for `onProgress`, so a promise from it that rejects ends the call as an abort would. */
export function abortingOnRejection({ signal, onProgress }: Reporting): Reporting {
  const controller = new AbortController();
  const abort = (reason: unknown): void => controller.abort(reason);
  // Unlike a listener, `any` leaves nothing behind on a signal that serves many calls.
  const canJoin = signal instanceof AbortSignal && 'any' in AbortSignal;
  if (!canJoin) onAbort(signal, abort);
  return {
    signal: canJoin ? AbortSignal.any([signal, controller.signal]) : controller.signal,
    onProgress: (progress) => void Promise.resolve(onProgress?.(progress)).catch(abort),
  };
}
