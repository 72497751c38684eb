// The one place that builds and parses the keys of a store. A key is `<folder>/<id><suffix>`:
//
//   digits/ckpt-7_temp/part-00000-of-00002   a part of the core's files
//   digits/ckpt-7.json                       one of the application's files
//   digits/ckpt-7.wt-manifest                the manifest

import { WT_MAX_EXTENSION } from '#core';
import { rule, type Rule } from '../base/options.js';

const LONGEST_FOLDER = 200;
const MANIFEST_SUFFIX = '.wt-manifest';
const EXTENSION = `(?!wt-)\\w[\\w.-]{0,${WT_MAX_EXTENSION - 2}}`;

function matching(expected: string, pattern: string): Rule<string> {
  return rule(expected, (value) => typeof value === 'string' && new RegExp(`^(${pattern})$`).test(value));
}

export const runName = rule<string>(
  `a name of 1 to ${LONGEST_FOLDER} characters, once percent-encoded`,
  (value) => typeof value === 'string' && /^\P{Surrogate}+$/u.test(value) && folderOf(value).length <= LONGEST_FOLDER,
);
export const checkpointId = matching('an id', 'ckpt-\\d{1,15}');
export const chunkSuffix = matching('part of a key', `_temp/part-\\d{5}-of-\\d{5}|\\.${EXTENSION}`);
export const coreExtension = matching("one of the core's", 'wt-[a-z]{1,32}');
export const applicationExtension = matching(
  'a file extension such as "json" that does not start with "wt-"',
  EXTENSION,
);

/** A run's name as one folder that is safe on any file system. */
export function folderOf(name: string): string {
  return encodeURIComponent(name).replace(/[.*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** What all the keys of a run start with. */
export function prefixOf(name: string): string {
  return `${folderOf(name)}/`;
}

export function idOf(number: number): string {
  return `ckpt-${number}`;
}

/** A part has no extension. */
export function suffixOf({ extension, part, parts }: { extension: string; part: number; parts: number }): string {
  const padded = (number: number): string => String(number).padStart(5, '0');
  return extension ? `.${extension}` : `_temp/part-${padded(part)}-of-${padded(parts)}`;
}

/** Gives undefined for a part. */
export function extensionOf(suffix: string): string | undefined {
  return suffix.startsWith('.') ? suffix.slice(1) : undefined;
}

/** A key without its folder, which is what an exported checkpoint calls a chunk. */
export function fileNameOf(id: string, suffix: string): string {
  return id + suffix;
}

export function keyOf(name: string, id: string, suffix: string): string {
  return prefixOf(name) + fileNameOf(id, suffix);
}

export function manifestKeyOf(name: string, id: string): string {
  return keyOf(name, id, MANIFEST_SUFFIX);
}

export function isManifestKey(key: string): boolean {
  return key.endsWith(MANIFEST_SUFFIX);
}

/** Gives undefined unless the key is of one of the run's checkpoints, since a folder may hold other files. */
export function idInKey(name: string, key: string): string | undefined {
  const prefix = prefixOf(name);
  return key.startsWith(prefix) ? /^(ckpt-\d+)(?:_temp\/part-|\.)/.exec(key.slice(prefix.length))?.[1] : undefined;
}
