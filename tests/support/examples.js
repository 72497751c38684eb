// The code blocks of the manual, read from the Markdown itself.

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './paths.js';

const BLOCK = /^( *)```(\w*)\n([^]*?)^\1```$/gm;

export const PAGES = ['README.md', ...readdirSync(join(ROOT, 'docs')).map((file) => `docs/${file}`)].filter((file) =>
  file.endsWith('.md'),
);

/** Each block as `{ page, line, language, code }`. `line` is that of the fence. */
export function examplesIn(page) {
  const text = readFileSync(join(ROOT, page), 'utf8');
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
