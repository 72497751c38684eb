export type ErrorCode =
  | 'INVALID_ARGUMENT'
  | 'UNSUPPORTED'
  | 'BAD_FILE'
  | 'OUT_OF_MEMORY'
  | 'NON_FINITE'
  | 'STORAGE'
  | 'CHECKPOINT_MISMATCH'
  | 'ALREADY_EXISTS'
  | 'NOT_FOUND'
  | 'BUSY'
  | 'DISPOSED'
  | 'NETWORK'
  | 'WORKER_FAILED';

/** Every error and warning of the library. The message names what is at fault, and what to do. */
export class WasmTrainError extends Error {
  override readonly name = 'WasmTrainError';

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: { cause?: unknown },
  ) {
    super(message, options);
  }
}

export function invalid(message: string): WasmTrainError {
  return new WasmTrainError('INVALID_ARGUMENT', message);
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is WasmTrainError {
  return error instanceof WasmTrainError && codes.includes(error.code);
}

/** The text of anything thrown, without its full stop, to go inside a sentence. */
export function reasonOf(thrown: unknown): string {
  const { message, name } = Object(thrown) as Partial<Error>;
  return String(message || name || thrown).replace(/\.$/, '');
}

/** A short account of a value, for error messages. */
export function describe(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value.length > 60 ? `${value.slice(0, 60)}…` : value);
  if (typeof value === 'function') return 'a function';
  if (Array.isArray(value)) {
    const isShort = value.length <= 8 && !value.some((item) => Array.isArray(item));
    return isShort ? `[${value.map(describe).join(', ')}]` : 'an array';
  }
  if (ArrayBuffer.isView(value)) return 'a typed array';
  if (typeof value === 'object' && value !== null) return 'an object';
  return String(value);
}

export function quoteAll(names: Iterable<string>, most = 30): string {
  const all = [...names];
  return all.slice(0, most).map(describe).join(', ') + (all.length > most ? ', …' : '');
}

export interface Problem {
  code: ErrorCode;
  message: string;
}

/** Turns a complaint about a value into one about the file that it came from. */
export async function blamingFile<T>(name: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!hasCode(error, 'INVALID_ARGUMENT')) throw error;
    throw new WasmTrainError('BAD_FILE', `${name} cannot be used: ${reasonOf(error)}.`);
  }
}
