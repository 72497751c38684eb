// The code blocks of the manual, read from the Markdown itself. MANUAL names a commit whose manual to read instead.

import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './paths.js';

const BLOCK = /^( *)```(\w*)\n([^]*?)^\1```$/gm;

const { MANUAL } = process.env;
const show = (path) => execFileSync('git', ['show', `${MANUAL}:${path}`], { cwd: ROOT, encoding: 'utf8' });
const read = (page) => (MANUAL ? show(page) : readFileSync(join(ROOT, page), 'utf8'));
const files = MANUAL ? show('docs').split('\n') : readdirSync(join(ROOT, 'docs'));

export const PAGES = ['README.md', ...files.filter((file) => file.endsWith('.md')).map((file) => `docs/${file}`)];

/** Each block as `{ page, line, language, code }`. `line` is that of the fence. */
export function examplesIn(page) {
  const text = read(page);
  return [...text.matchAll(BLOCK)].map(({ index, 1: indent, 2: language, 3: code }) => ({
    page,
    line: text.slice(0, index).split('\n').length,
    language,
    code: code.replaceAll(new RegExp(`^${indent}`, 'gm'), ''),
  }));
}

/** The first block in that language that has `phrase`. */
export function exampleIn(page, language, phrase = '') {
  const found = examplesIn(page).find((example) => example.language === language && example.code.includes(phrase));
  if (!found) throw new Error(`${page} has no ${language} block with "${phrase}".`);
  return found.code;
}

/** The scripts that users may copy, each with a `title`. Those for contributors are parts of the package. */
export function userScripts() {
  return PAGES.filter((page) => !/architecture|contributing/.test(page))
    .flatMap(examplesIn)
    .filter(({ language }) => ['js', 'ts', 'tsx', 'html'].includes(language))
    .map((example) => ({ ...example, title: `${example.page}:${example.line}` }));
}

/** It needs a SuperLink, so tests/flower/examples.test.js runs it. */
export const joinsFederation = ({ code }) => code.includes('joinFederation(');
