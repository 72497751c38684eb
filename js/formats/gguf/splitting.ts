// The ways to split a text before byte-level merges, by their names in `tokenizer.ggml.pre`.

import { isRecord } from '../../base/options.js';

export interface Splitting {
  /** The first is the one that is written. */
  names: string[];
  /** The steps of a tokenizer.json's `pre_tokenizer`. */
  steps: Record<string, unknown>[];
  normalizer?: object;
  /** A word that is a token as it stands is not merged from its bytes. */
  ignoresMerges?: boolean;
  /** For a file that does not say. */
  addsStart?: boolean;
}

export const byteLevel = (splits: boolean): Record<string, unknown> => ({
  type: 'ByteLevel',
  add_prefix_space: false,
  trim_offsets: true,
  use_regex: splits,
});

function byPattern(digits: string): Splitting['steps'] {
  const Regex = String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|${digits}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`;
  return [{ type: 'Split', pattern: { Regex }, behavior: 'Isolated', invert: false }, byteLevel(false)];
}

export const SPLITTINGS: Splitting[] = [
  { names: ['gpt-2'], steps: [byteLevel(true)] },
  { names: ['smollm'], steps: [{ type: 'Digits', individual_digits: true }, byteLevel(true)] },
  { names: ['llama-bpe', 'llama3', 'llama-v3'], steps: byPattern('\\p{N}{1,3}'), ignoresMerges: true, addsStart: true },
  { names: ['qwen2', 'deepseek-r1-qwen'], steps: byPattern('\\p{N}'), normalizer: { type: 'NFC' } },
];

/** A part of a tokenizer.json, which may be a sequence, as a list. */
export function stepsOf(part: unknown): Record<string, unknown>[] {
  if (!isRecord(part)) return [];
  return part.type === 'Sequence' ? [part.pretokenizers ?? part.normalizers].flat().flatMap(stepsOf) : [part];
}

function outline(steps: Splitting['steps']): string {
  const keys = ['type', 'pattern', 'behavior', 'individual_digits', 'add_prefix_space'];
  return JSON.stringify(steps.map((step) => [...keys.map((key) => step[key] || null), step.use_regex !== false]));
}

export function splittingOf(preTokenizer: unknown): Splitting | undefined {
  return SPLITTINGS.find(({ steps }) => outline(steps) === outline(stepsOf(preTokenizer)));
}
