// A GGUF file's vocabulary, as the files that Transformers would have for it.

import { describe, invalid, quoteAll, WasmTrainError } from '../../base/errors.js';
import { boolean, integerFrom, rule, text, type Rule } from '../../base/options.js';
import type { Slices } from '../csv/slices.js';
import type { Gguf } from './reader.js';
import { byteLevel, SPLITTINGS } from './splitting.js';
import { SPACE, SPECIAL_KEYS, TOKEN_TYPES } from './tokens.js';

/** Files name one end token, and llama.cpp knows the ends of turns by their text. */
const TURN_ENDS = ['<|eot_id|>', '<|eom_id|>', '<|im_end|>', '<end_of_turn>', '<|end_of_text|>', '<|endoftext|>'];
/** Finding a token's merges takes time by the square of its length. No vocabulary has a longer one. */
const LONGEST_PIECE = 256;

export interface ReadTokenizer {
  /** tokenizer.json and tokenizer_config.json */
  description: object;
  config: object;
  startId?: number;
  endIds: number[];
}

class Vocabulary {
  readonly tokens: string[];
  readonly types: number[];

  constructor(readonly file: Gguf) {
    this.tokens = this.list('tokens', 'string');
    this.types = this.list('token_type', 'number', this.tokens.length);
  }

  setting<T>(key: string, check: Rule<T>): T | undefined {
    const value = this.file.metadata.get(`tokenizer.${key}`);
    return value === undefined ? undefined : check(value, `tokenizer.${key}`);
  }

  list<T>(key: string, type: string, length?: number): T[] {
    const fits = (value: unknown): boolean =>
      Array.isArray(value) &&
      typeof value[0] === (value.length > 0 ? type : 'undefined') &&
      value.length === (length ?? value.length);
    const expected = `an array of ${type}s${length === undefined ? '' : ', one for each token'}`;
    return rule<T[]>(expected, fits)(this.file.metadata.get(`tokenizer.ggml.${key}`), `tokenizer.ggml.${key}`);
  }

  idOf(name: string): number | undefined {
    return this.setting(`ggml.${name}_token_id`, integerFrom(0, this.tokens.length - 1));
  }

  idsOf(...types: number[]): number[] {
    return [...this.types.keys()].filter((id) => types.includes(this.types[id]));
  }

  unsupported(key: string, known: string[]): WasmTrainError {
    const { source, metadata } = this.file;
    const message = `${source.name} has ${describe(metadata.get(key))} for ${key}. Choose a model with one of ${quoteAll(known)}.`;
    return new WasmTrainError('UNSUPPORTED', message);
  }
}

interface Parts {
  normalizer: object | null;
  pre_tokenizer: object | null;
  decoder: object;
  model: object;
  addsStart?: boolean;
}

function bytePairs(vocabulary: Vocabulary): Parts {
  const name = vocabulary.setting('ggml.pre', text);
  const splitting = SPLITTINGS.find(({ names }) => names.includes(name as string));
  if (!splitting)
    throw vocabulary.unsupported(
      'tokenizer.ggml.pre',
      SPLITTINGS.map(({ names }) => names[0]),
    );
  return {
    normalizer: splitting.normalizer ?? null,
    pre_tokenizer: { type: 'Sequence', pretokenizers: splitting.steps },
    decoder: byteLevel(true),
    model: { merges: vocabulary.list('merges', 'string'), ignore_merges: splitting.ignoresMerges ?? false },
    addsStart: splitting.addsStart,
  };
}

/** SentencePiece joins any two neighbours that make a token, the one with the highest score first. */
async function mergesByScore(vocabulary: Vocabulary, slices: Slices): Promise<string[][]> {
  const { tokens } = vocabulary;
  const scores = vocabulary.list<number>('scores', 'number', tokens.length);
  const pieces = vocabulary.idsOf(TOKEN_TYPES.normal).sort((a, b) => scores[b] - scores[a]);
  const known = new Set(pieces.map((id) => tokens[id]));
  const merges: string[][] = [];
  await slices.each(pieces, 4, (id) => {
    const token = tokens[id];
    if (token.length > LONGEST_PIECE) throw invalid(`Token ${id} has ${token.length} characters.`);
    for (let cut = 1; cut < token.length; cut++) {
      const pair = [token.slice(0, cut), token.slice(cut)];
      if (known.has(pair[0]) && known.has(pair[1])) merges.push(pair);
    }
  });
  return merges;
}

async function sentencePieces(vocabulary: Vocabulary, slices: Slices): Promise<Parts> {
  const addsSpace = vocabulary.setting('ggml.add_space_prefix', boolean) ?? true;
  const replace = (from: string, content: string) => ({ type: 'Replace', pattern: { String: from }, content });
  const prepend = addsSpace ? [{ type: 'Prepend', prepend: SPACE }] : [];
  const strip = addsSpace ? [{ type: 'Strip', content: ' ', start: 1, stop: 0 }] : [];
  const unknown = vocabulary.idOf('unknown') ?? vocabulary.idsOf(TOKEN_TYPES.unknown)[0];
  const merges = await mergesByScore(vocabulary, slices);
  return {
    normalizer: { type: 'Sequence', normalizers: [...prepend, replace(' ', SPACE)] },
    pre_tokenizer: null,
    decoder: {
      type: 'Sequence',
      decoders: [replace(SPACE, ' '), { type: 'ByteFallback' }, { type: 'Fuse' }, ...strip],
    },
    model: { merges, byte_fallback: true, fuse_unk: true, unk_token: vocabulary.tokens[unknown] ?? null },
    addsStart: true,
  };
}

/** Puts tokens before and after a text. */
function framing({ tokens }: Vocabulary, before: number[], after: number[]): object | null {
  if (before.length + after.length === 0) return null;
  const special = (id: number) => ({ SpecialToken: { id: tokens[id], type_id: 0 } });
  const framed = (id: string) => [...before.map(special), { Sequence: { id, type_id: 0 } }, ...after.map(special)];
  const entries = [...before, ...after].map((id) => [tokens[id], { id: tokens[id], ids: [id], tokens: [tokens[id]] }]);
  const pair = [...framed('A'), ...framed('B')];
  return {
    type: 'TemplateProcessing',
    single: framed('A'),
    pair,
    special_tokens: Object.fromEntries(entries) as object,
  };
}

export async function readGgufTokenizer(file: Gguf, words: number, slices: Slices): Promise<ReadTokenizer> {
  const vocabulary = new Vocabulary(file);
  const { tokens, types } = vocabulary;
  if (tokens.length > words) throw invalid(`It has ${tokens.length} tokens, and embeddings for ${words}.`);
  const kind = vocabulary.setting('ggml.model', text);
  if (kind !== 'gpt2' && kind !== 'llama') throw vocabulary.unsupported('tokenizer.ggml.model', ['gpt2', 'llama']);
  const { model, addsStart, ...parts } =
    kind === 'gpt2' ? bytePairs(vocabulary) : await sentencePieces(vocabulary, slices);

  const added = (name: string, usual = false): number[] => {
    const id = vocabulary.idOf(name);
    return id !== undefined && (vocabulary.setting(`ggml.add_${name}_token`, boolean) ?? usual) ? [id] : [];
  };
  const flags = { single_word: false, lstrip: false, rstrip: false, normalized: false };
  const vocab = Object.fromEntries(
    tokens.flatMap((token, id) => (types[id] === TOKEN_TYPES.unused ? [] : [[token, id]])),
  );
  const named = Object.entries(SPECIAL_KEYS).map(([name, key]) => [
    `${name}_token`,
    tokens[vocabulary.idOf(key) ?? -1],
  ]);
  const turnEnds = vocabulary.idsOf(TOKEN_TYPES.control).filter((id) => TURN_ENDS.includes(tokens[id]));
  return {
    description: {
      version: '1.0',
      added_tokens: vocabulary
        .idsOf(TOKEN_TYPES.unknown, TOKEN_TYPES.control, TOKEN_TYPES.added)
        .filter((id) => tokens[id] !== '')
        .map((id) => ({ id, content: tokens[id], special: types[id] !== TOKEN_TYPES.added, ...flags })),
      ...parts,
      post_processor: framing(vocabulary, added('bos', addsStart), added('eos')),
      model: { type: 'BPE', ...model, vocab },
    },
    config: {
      tokenizer_class: 'PreTrainedTokenizerFast',
      ...(Object.fromEntries(named) as object),
      chat_template: vocabulary.setting('chat_template', text),
      clean_up_tokenization_spaces: false,
    },
    startId: vocabulary.idOf('bos'),
    endIds: [...new Set([...['eos', 'eot', 'eom'].flatMap((name) => vocabulary.idOf(name) ?? []), ...turnEnds])],
  };
}
