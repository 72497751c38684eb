// Short instructions with their answers, and with a more and a less polite one.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DATA } from './paths.js';

const HELD_OUT = 110;

/** `name` is 'instructions' or 'preferences'. */
export function readInstructions(name) {
  const records = JSON.parse(readFileSync(join(DATA, `instructions/${name}.json`), 'utf8'));
  return { train: records.slice(0, -HELD_OUT), test: records.slice(-HELD_OUT) };
}
