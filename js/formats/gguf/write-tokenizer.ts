// A tokenizer.json, as a GGUF file's vocabulary.

import { WasmTrainError } from '../../base/errors.js';
import { arrayOf, record } from '../../base/options.js';
import { SPLITTINGS, splittingOf, stepsOf } from './splitting.js';
import { SPACE, SPECIAL_KEYS, TOKEN_TYPES } from './tokens.js';
import { prefixed, type Metadata } from './writer.js';

/** What the tokenizer makes of its other files. */
export interface TokenizerFacts {
  specialIds: Partial<Record<keyof typeof SPECIAL_KEYS, number>>;
  /** The first is the end token. */
  endIds: number[];
  addsStart: boolean;
  addsEnd: boolean;
  chatTemplate?: string;
}

type Fields = Record<string, unknown>;

/** Below that of any merge. */
const UNMERGED_SCORE = -1e9;

function unsupported(what: string): WasmTrainError {
  const known = SPLITTINGS.map(({ names }) => names[0]).join(', ');
  const message = `The model's tokenizer has ${what}, for which llama.cpp would give other tokens. GGUF takes SentencePiece's, and those of ${known}. Use exportPretrained.`;
  return new WasmTrainError('UNSUPPORTED', message);
}

/** There is a token for each of the model's `words`, even where the tokenizer has none. */
function listTokens(file: Fields, model: Fields, words: number, unknownId?: number) {
  const tokens = Array.from({ length: words }, (_, id) => `[PAD${id}]`);
  const types = new Int32Array(words).fill(TOKEN_TYPES.unused);
  function add(token: string, id: number, type: number): void {
    if (!(id < words)) return;
    tokens[id] = token;
    types[id] = model.byte_fallback && id === unknownId ? TOKEN_TYPES.unknown : type;
  }
  for (const [token, id] of Object.entries(record(model.vocab, 'vocab'))) {
    const isByte = model.byte_fallback && /^<0x[\dA-F]{2}>$/.test(token);
    add(token, id as number, isByte ? TOKEN_TYPES.byte : TOKEN_TYPES.normal);
  }
  for (const { content, id, special } of arrayOf(record)(file.added_tokens ?? [], 'added_tokens')) {
    // A run of spaces is spelled otherwise in a text, and so is reached only by merges.
    const plain = String(content).includes(SPACE) ? TOKEN_TYPES.normal : TOKEN_TYPES.added;
    add(String(content), id as number, special ? TOKEN_TYPES.control : plain);
  }
  return { tokens, types };
}

function bytePairs(file: Fields, merges: string[][]): Metadata {
  const splitting = splittingOf(file.pre_tokenizer);
  if (!splitting) throw unsupported('a pre_tokenizer of its own');
  if (stepsOf(file.normalizer).some(({ type }) => type !== 'NFC')) throw unsupported('a normalizer of its own');
  return { model: 'gpt2', pre: splitting.names[0], merges: merges.map((pair) => pair.join(' ')) };
}

/** A token's score says how early it is merged. */
function sentencePieces(file: Fields, merges: string[][], tokens: string[]): Metadata {
  const ranks = new Map(merges.map((pair, rank) => [pair.join(''), rank] as const).reverse());
  const addsSpace = [...stepsOf(file.normalizer), ...stepsOf(file.pre_tokenizer)].some(
    (step) => step.type === 'Prepend' || (step.type === 'Metaspace' && step.prepend_scheme !== 'never'),
  );
  const scores = Float32Array.from(tokens, (token) => -(ranks.get(token) ?? -UNMERGED_SCORE));
  return { model: 'llama', pre: 'default', scores, add_space_prefix: addsSpace };
}

/** `file` is the tokenizer.json, with what its class changes in it. */
export function tokenizerMetadata(file: Fields, facts: TokenizerFacts, words: number): Metadata {
  const model = record(file.model, 'model');
  if (!Array.isArray(model.merges)) throw unsupported('no merges');
  const merges = (model.merges as (string | string[])[]).map((pair) => (Array.isArray(pair) ? pair : pair.split(' ')));
  const { tokens, types } = listTokens(file, model, words, facts.specialIds.unk);
  const ids = { ...facts.specialIds, eos: facts.endIds[0] };
  const named = Object.entries(SPECIAL_KEYS).map(([name, key]) => [`${key}_token_id`, ids[name as keyof typeof ids]]);
  const own: Metadata = {
    ...(model.byte_fallback ? sentencePieces(file, merges, tokens) : bytePairs(file, merges)),
    tokens,
    token_type: types,
    ...(Object.fromEntries(named) as Metadata),
    eot_token_id: facts.endIds[1],
    eom_token_id: facts.endIds[2],
    add_bos_token: facts.addsStart,
    add_eos_token: facts.addsEnd,
  };
  return { ...prefixed('tokenizer.ggml', own), 'tokenizer.chat_template': facts.chatTemplate };
}
