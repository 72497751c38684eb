// Parsers of an INI's values.

import type { ErrorCode } from '../../base/errors.js';
import { LARGEST_INT32 } from '../../base/options.js';

export interface Parser<T> {
  expected: string;
  /** `text` is in lower case and has no spaces. Gives undefined if it is not what is expected. */
  read(text: string): T | undefined;
  code?: ErrorCode;
}

export interface Connection {
  layer: string;
  output: number;
}

function numberOf(pattern: RegExp, expected: string, accepts: (value: number) => boolean): Parser<number> {
  const read = (text: string) => {
    const value = pattern.test(text) ? parseFloat(text) : NaN;
    return Number.isFinite(value) && accepts(value) ? value : undefined;
  };
  return { expected, read };
}

function wholeFrom(lowest: number, highest = LARGEST_INT32): Parser<number> {
  const expected = `a whole number from ${lowest}${highest < LARGEST_INT32 ? ` to ${highest}` : ''}`;
  return numberOf(/^\+?\d+$/, expected, (value) => value >= lowest && value <= highest);
}

function decimal(range: string, accepts: (value: number) => boolean): Parser<number> {
  return numberOf(/^\+?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?f?$/, `a number ${range}, written as 0.5 or 5e-1`, accepts);
}

export const whole = wholeFrom(0);
export const count = wholeFrom(1);
export const amount = decimal('of 0 or more', () => true);
export const positive = decimal('above 0', (value) => value > 0);
export const fraction = decimal('from 0 up to 1', (value) => value < 1);

/** NNTrainer counts the batch as axis 0. This gives 0 for channels, 1 for height and 2 for width. */
export const axis = mapped(wholeFrom(1, 3), (value) => value - 1);

function mapped<T, U>(parser: Parser<T>, change: (value: T) => U | undefined): Parser<U> {
  const read = (text: string) => {
    const value = parser.read(text);
    return value === undefined ? undefined : change(value);
  };
  return { ...parser, read };
}

/** NNTrainer may know other words, so one that is not listed is unsupported and not a fault of the file. */
export function choice<const T extends string>(...words: T[]): Parser<T> {
  const expected = words.length > 1 ? `one of ${words.join(', ')}` : words[0];
  return { expected, read: (text) => words.find((word) => word === text), code: 'UNSUPPORTED' };
}

export function keyOf<T>(table: Record<string, T>): Parser<T> {
  return mapped(choice(...Object.keys(table)), (word) => table[word]);
}

export const flag: Parser<boolean> = { ...keyOf({ true: true, false: false }), code: undefined };

/** `lengths`, if given, are the numbers of items allowed. */
export function listOf<T>(item: Parser<T>, lengths?: number[], separator = ','): Parser<T[]> {
  const read = (text: string) => {
    const items = text.split(separator).map((each) => item.read(each));
    return items.includes(undefined) || lengths?.includes(items.length) === false ? undefined : (items as T[]);
  };
  return { expected: `${lengths?.join(' or ') ?? 'some'} values between "${separator}", each ${item.expected}`, read };
}

export const pair = listOf(count, [2]);

/** [channels, height, width], filled from the right. A fourth number before them is the batch. */
export const dimensions: Parser<number[]> = {
  ...mapped(listOf(count, [1, 2, 3, 4], ':'), (sizes) => [1, 1, ...sizes].slice(-3)),
  expected: 'channels:height:width, as in 1:28:28',
};

export const connections = listOf<Connection>({
  expected: "a layer's name, or name(index)",
  read(text) {
    const parts = /^([^()]+)(?:\((\d+)\))?$/.exec(text);
    return parts ? { layer: parts[1], output: Number(parts[2] ?? 0) } : undefined;
  },
});
