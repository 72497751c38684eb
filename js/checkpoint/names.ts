// The names that callers choose, as parts of a store's keys.

import { rule, type Rule } from '../base/options.js';

const LONGEST_FOLDER = 200;

/** A name as one folder that is safe on any file system. */
export function folderOf(name: string): string {
  return encodeURIComponent(name).replace(/[.*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}

export function matching(expected: string, pattern: RegExp): Rule<string> {
  return rule(expected, (value) => typeof value === 'string' && pattern.test(value));
}

export const runName = rule<string>(
  `a name of 1 to ${LONGEST_FOLDER} characters, once percent-encoded`,
  (value) => typeof value === 'string' && /^\P{Surrogate}+$/u.test(value) && folderOf(value).length <= LONGEST_FOLDER,
);

export const EXTENSION = /(?!wt-)\w[\w.-]{0,62}/.source;
export const applicationExtension = matching(
  'a file extension such as "json" that does not start with "wt-"',
  new RegExp(`^${EXTENSION}$`),
);
