/** The values of `tokenizer.ggml.token_type`. */
export const TOKEN_TYPES = { normal: 1, unknown: 2, control: 3, added: 4, unused: 5, byte: 6 };

/** The names in `tokenizer.ggml.*_token_id`, by Transformers' names for those tokens. */
export const SPECIAL_KEYS = { bos: 'bos', eos: 'eos', unk: 'unknown', pad: 'padding' };

/** What SentencePiece writes for a space. */
export const SPACE = '▁';
