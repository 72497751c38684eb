// Folders whose tokenizer_config.json disagrees with their tokenizer.json, against AutoTokenizer.

import { TextClassifier } from 'wasmtrain/text';
import { useFolders, writeFiles } from '../support/folders.js';
import { runPython } from '../support/python.js';
import { tinyEncoderFiles } from '../support/tiny-encoder.js';

const TEXTS = ['a b', 'A é京a', ' a', 'a</s>b', '</s> a b'];
const SPECIALS = ['<unk>', '<s>', '</s>'];
const FLAGS = { special: true, normalized: false, single_word: false, lstrip: false, rstrip: false };

function tokenizer(words, model, steps) {
  return {
    version: '1.0',
    added_tokens: SPECIALS.map((content, id) => ({ id, content, ...FLAGS })),
    ...{ normalizer: null, pre_tokenizer: null, post_processor: null, decoder: null, ...steps },
    model: { vocab: Object.fromEntries([...SPECIALS, ...words].map((word, id) => [word, id])), ...model },
  };
}

const WORD_PIECE = tokenizer(
  ['a', 'b', 'A', 'é', 'e', '京', '##京', '##a'],
  { type: 'WordPiece', unk_token: '<unk>', continuing_subword_prefix: '##', max_input_chars_per_word: 100 },
  {
    normalizer: {
      type: 'BertNormalizer',
      clean_text: true,
      handle_chinese_chars: true,
      strip_accents: null,
      lowercase: false,
    },
    pre_tokenizer: { type: 'BertPreTokenizer' },
    post_processor: { type: 'BertProcessing', cls: ['<s>', 1], sep: ['</s>', 2] },
  },
);
const BYTE_LEVEL = tokenizer(
  [...'abAĠÃ©äº¬'],
  { type: 'BPE', merges: [] },
  { pre_tokenizer: { type: 'ByteLevel', add_prefix_space: false, trim_offsets: true, use_regex: true } },
);
const SPACE_MARKS = [
  { type: 'Prepend', prepend: '▁' },
  { type: 'Replace', pattern: { String: ' ' }, content: '▁' },
];
const SENTENCE_PIECE = tokenizer(
  [...'abAé京▁', '▁a'],
  { type: 'BPE', merges: ['▁ a'], byte_fallback: true, unk_token: '<unk>' },
  { normalizer: { type: 'Sequence', normalizers: SPACE_MARKS } },
);

const CASES = [
  [{ tokenizer_class: 'BertTokenizer' }, WORD_PIECE],
  [{ tokenizer_class: 'DistilBertTokenizerFast', strip_accents: false, tokenize_chinese_chars: false }, WORD_PIECE],
  [{ do_lower_case: true }, WORD_PIECE],
  [{ tokenizer_class: 'PreTrainedTokenizerFast', do_lower_case: true }, WORD_PIECE],
  [{ tokenizer_class: 'GPT2Tokenizer', add_prefix_space: true }, BYTE_LEVEL],
  [{ tokenizer_class: 'LlamaTokenizer' }, SENTENCE_PIECE],
  [{ tokenizer_class: 'LlamaTokenizerFast', legacy: true }, SENTENCE_PIECE],
  [{ tokenizer_class: 'LlamaTokenizer', add_prefix_space: false }, SENTENCE_PIECE],
];
const NAMED = { unk_token: '<unk>', cls_token: '<s>', sep_token: '</s>', pad_token: '<unk>', mask_token: '<unk>' };

const newFolder = useFolders();
let folders, references;

beforeAll(async () => {
  folders = CASES.map(([config, file]) =>
    writeFiles(newFolder(), {
      ...tinyEncoderFiles(),
      'vocab.txt': undefined,
      'tokenizer.json': JSON.stringify(file),
      'tokenizer_config.json': JSON.stringify({ ...NAMED, ...config }),
    }),
  );
  references = await runPython(new URL('tokenizer_classes.py', import.meta.url), { folders, texts: TEXTS });
});

test.each(CASES.map(([config], index) => [config, index]))('%j gives the same tokens', async (_, index) => {
  const task = await TextClassifier.fromPretrained(folders[index], { threads: 1 });
  try {
    for (const [place, ids] of references[index].entries()) {
      const { data } = await task.model.predict({ input_ids: [ids], attention_mask: [ids.map(() => 1)] });
      expect([TEXTS[place], await task.embed(TEXTS[place])]).toEqual([TEXTS[place], data]);
    }
  } finally {
    await task.dispose();
  }
});
