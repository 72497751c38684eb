export function bertNormalizer(config: Record<string, unknown>): object {
  return {
    type: 'BertNormalizer',
    clean_text: true,
    handle_chinese_chars: config.tokenize_chinese_chars ?? true,
    strip_accents: config.strip_accents ?? null,
    lowercase: config.do_lower_case ?? true,
  };
}

/** The tokenizer.json that an older BERT's vocab.txt and tokenizer_config.json stand for. */
export function wordPieceTokenizer(vocabulary: string, config: Record<string, unknown>): object {
  const words = vocabulary.replace(/\r?\n$/, '').split(/\r?\n/);
  const ids = new Map(words.map((word, id) => [word, id]));
  const specials = ['unk', 'cls', 'sep', 'pad', 'mask'].map(
    (name) => (config[`${name}_token`] ?? `[${name.toUpperCase()}]`) as string,
  );
  const [unknown, first, last] = specials;
  const missing = [unknown, first, last].find((token) => !ids.has(token));
  if (missing !== undefined) throw new Error(`vocab.txt lacks ${missing}`);
  return {
    added_tokens: specials
      .filter((content) => ids.has(content))
      .map((content) => ({ id: ids.get(content), content, special: true, normalized: false })),
    normalizer: bertNormalizer(config),
    pre_tokenizer: { type: 'BertPreTokenizer' },
    model: { type: 'WordPiece', unk_token: unknown, continuing_subword_prefix: '##', vocab: Object.fromEntries(ids) },
    post_processor: { type: 'BertProcessing', cls: [first, ids.get(first)], sep: [last, ids.get(last)] },
    decoder: { type: 'WordPiece', prefix: '##', cleanup: true },
  };
}
