// Checks what callers pass in. A rule returns the value with its type, or throws an error that names it.

import { abortingOnRejection } from './async.js';
import { isAddress } from './bytes.js';
import { describe, invalid } from './errors.js';

export type Rule<T> = (value: unknown, name: string) => T;
export type Rules = Record<string, Rule<unknown>>;
export type Options<R extends Rules> = { [Key in keyof R]?: ReturnType<R[Key]> };

export const LARGEST_INT32 = 2 ** 31 - 1;

export function rule<T>(expected: string, accepts: (value: unknown) => boolean): Rule<T> {
  return (value, name) => {
    if (!accepts(value)) throw invalid(`${name} must be ${expected}, but it is ${describe(value)}.`);
    return value as T;
  };
}

export function numberThatIs(expected: string, accepts: (value: number) => boolean): Rule<number> {
  return rule(expected, (value) => Number.isFinite(value) && accepts(value as number));
}

export function integerFrom(lowest: number, highest = LARGEST_INT32): Rule<number> {
  const expected = `a whole number from ${lowest} to ${highest}`;
  return numberThatIs(expected, (value) => Number.isInteger(value) && value >= lowest && value <= highest);
}

export function oneOf<const T extends readonly unknown[]>(...choices: T): Rule<T[number]> {
  return rule(`one of ${choices.map(describe).join(', ')}`, (value) => choices.includes(value));
}

export function arrayOf<T>(item: Rule<T>): Rule<T[]> {
  const array = rule<unknown[]>('an array', Array.isArray);
  return (value, name) => Array.from(array(value, name), (each, index) => item(each, `${name}[${index}]`));
}

export function callback<T>(): Rule<T> {
  return rule('a function', (value) => typeof value === 'function');
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !ArrayBuffer.isView(value);
}

export const anything: Rule<unknown> = (value) => value;
export const record = rule<Record<string, unknown>>('an object', isRecord);
export const boolean = rule<boolean>('true or false', (value) => typeof value === 'boolean');
export const text = rule<string>('a string', (value) => typeof value === 'string');
export const finite = numberThatIs('a finite number', () => true);
export const positive = numberThatIs('a number above 0', (value) => value > 0);
export const nonNegative = numberThatIs('a number of 0 or more', (value) => value >= 0);
export const fraction = numberThatIs('at least 0 and less than 1', (value) => value >= 0 && value < 1);
export const ratio = numberThatIs('a number from 0 to 1', (value) => value >= 0 && value <= 1);
export const count = integerFrom(1);
export const integer = integerFrom(-LARGEST_INT32);

/** Names reach C as zero-terminated UTF-8, and become keys of plain objects. */
export const identifier = rule<string>(
  'a name of 1 to 200 characters',
  (value) => typeof value === 'string' && /^[^\0\p{Surrogate}]{1,200}$/u.test(value) && !/^__\w+__$/.test(value),
);

export const signal = rule<AbortSignal>(
  "an AbortSignal, such as an AbortController's `signal`",
  (value) => isRecord(value) && typeof value.aborted === 'boolean' && typeof value.addEventListener === 'function',
);

/** Checks an options object. Options that are undefined or null are left out, so defaults can be spread under it. */
export function readOptions<R extends Rules>(given: unknown, rules: R, owner: string): Options<R> {
  const options: Record<string, unknown> = {};
  for (const [key, value] of Object.entries(record(given ?? {}, `The options of ${owner}`))) {
    if (value === undefined) continue;
    if (!Object.keys(rules).includes(key)) {
      throw invalid(`${owner} has no option ${describe(key)}. Its options are ${Object.keys(rules).join(', ')}.`);
    }
    if (value !== null) options[key] = rules[key](value, `${key} of ${owner}`);
  }
  // Every call that reports progress comes through here.
  if (options.onProgress) Object.assign(options, abortingOnRejection(options));
  return options as Options<R>;
}

export function required<T>(value: T | undefined, option: string, owner: string): T {
  if (value === undefined) throw invalid(`${owner} needs the option "${option}".`);
  return value;
}

export const seedOption = integerFrom(Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER);

export const urlOption = rule<string | URL>('a URL', isAddress);

/** A number is kept as it is, and comes back as it went in. */
export const label = rule<string>('a string', (value) => typeof value === 'string' || Number.isFinite(value));
