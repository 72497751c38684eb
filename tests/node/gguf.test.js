// Where a GGUF file may come from, and what is made of one that is cut, lies or is too large.

import { once } from 'node:events';
import { openAsBlob, truncateSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { TextGenerator } from 'wasmtrain/text';
import { writeFiles } from '../support/folders.js';
import { attempt, pick, ROUNDS } from '../support/fuzz.js';
import { refusal, useGenerators } from '../support/generators.js';
import { seeded } from '../support/numbers.js';
import { startServer } from '../support/server.js';
import { idsOf } from '../support/tiny-language-models.js';

const x = [idsOf('the quick')];
const { newFolder, kept, open, folderOf } = useGenerators();
let bytes, expected;

beforeAll(async () => {
  const writer = await TextGenerator.fromPretrained(folderOf('llama', 64), { quantize: 'q4_0' });
  bytes = Buffer.from(await (await writer.exportGguf()).arrayBuffer());
  expected = await writer.model.predict(x);
  await writer.dispose();
});

const after = (text) => bytes.indexOf(text) + text.length;

function changed(change) {
  const copy = Buffer.from(bytes);
  change(copy);
  return copy;
}
const withText = (old, other) => changed((copy) => copy.write(other, bytes.indexOf(old)));
const withUint32 = (at, value) => changed((copy) => copy.writeUInt32LE(value, at));
const withUint64 = (at, value) => changed((copy) => copy.writeBigUInt64LE(BigInt(value), at));
const withSetting = (key, value) => withUint32(after(key) + 4, value);

describe('sources', () => {
  test('a Blob, bytes, and a path of any name', async () => {
    const folder = writeFiles(newFolder(), { 'tiny.gguf': bytes, 'sha256-0123': bytes });
    const sources = [[new Blob([bytes])], [bytes], [join(folder, 'sha256-0123')], [folder, { file: 'tiny.gguf' }]];
    for (const [source, options] of sources)
      expect(await (await open(source, options)).model.predict(x)).toEqual(expected);
  });

  test('a URL or a hub id with a file is cached, and a signed URL is not', async () => {
    const site = writeFiles(newFolder(), { 'a/tiny.gguf': bytes, 'hub/org/model/resolve/main/q4/tiny.gguf': bytes });
    const server = await startServer({ mounts: { '/': site } });
    const cached = [
      [`${server.url}/a/tiny.gguf?download=true`],
      ['org/model', { file: 'q4/tiny.gguf', hubUrl: `${server.url}/hub` }],
    ];
    const signed = `${server.url}/a/tiny.gguf?signature=1`;
    try {
      for (const [source, options] of [...cached, [signed]]) {
        expect(await (await open(source, options)).model.predict(x)).toEqual(expected);
      }
      await expect(open(`${server.url}/a/other.gguf`)).rejects.toMatchObject(refusal('NOT_FOUND', 'other.gguf'));
    } finally {
      await server.close();
    }
    for (const [source, options] of cached) {
      const saved = await (await open(source, options)).save({ base: 'reference' });
      expect(await (await kept(TextGenerator.load(saved, { hubUrl: options?.hubUrl }))).model.predict(x)).toEqual(
        expected,
      );
    }
  });

  test('a task that leaves its Blob out takes it again as `base`', async () => {
    const saved = await (await open(new Blob([bytes]))).save({ base: 'reference' });
    await expect(TextGenerator.load(saved)).rejects.toMatchObject(refusal('NOT_FOUND', 'model.gguf'));
    const again = await kept(TextGenerator.load(saved, { base: new Blob([bytes]) }));
    expect(await again.model.predict(x)).toEqual(expected);
  });

  test.each(['../tiny.gguf', '/tiny.gguf', 'tiny.bin'])('the file %s is refused', async (file) => {
    await expect(open('org/model', { file })).rejects.toMatchObject(
      refusal('INVALID_ARGUMENT', 'file of fromPretrained'),
    );
  });
});

describe('export', () => {
  test('a file is written again with the same tensors, and reports its progress', async () => {
    const reports = [];
    const again = await (await open(bytes)).exportGguf({ onProgress: (report) => reports.push(report) });
    const tensorBytes = 30_000;
    expect(Buffer.from(await again.slice(-tensorBytes).arrayBuffer())).toEqual(bytes.subarray(-tensorBytes));
    expect(reports.at(-1)).toEqual({ phase: 'export', done: reports[0].total, total: reports[0].total });
  });

  test('it can be aborted, and during a fit it holds the weights of one step', async () => {
    const writer = await open(bytes);
    const controller = new AbortController();
    const aborting = { signal: controller.signal, onProgress: () => controller.abort(new Error('Enough')) };
    await expect(writer.exportGguf(aborting)).rejects.toThrow('Enough');

    const options = { maxSteps: 12, lora: { targetModules: 'all' }, optimizer: { learningRate: 1e-2 } };
    const exported = async (task) => Buffer.from(await (await task.exportGguf({ quantize: 'f32' })).arrayBuffer());
    let during;
    await writer.fit('the quick fox', { ...options, onEpoch: () => void (during ??= exported(writer)) });
    const twin = await open(bytes);
    const steps = [];
    await twin.fit('the quick fox', { ...options, onEpoch: async () => void steps.push(await exported(twin)) });
    const file = await during;
    expect(steps.filter((step) => step.equals(file))).toHaveLength(1);
  });

  test('a tokenizer that llama.cpp would read otherwise is refused', async () => {
    const files = await (await open(bytes)).exportPretrained();
    const tokenizer = { ...JSON.parse(Buffer.from(files['tokenizer.json'])), normalizer: { type: 'Lowercase' } };
    const writer = await open(writeFiles(newFolder(), { ...files, 'tokenizer.json': JSON.stringify(tokenizer) }));
    await expect(writer.exportGguf()).rejects.toMatchObject(refusal('UNSUPPORTED', 'a normalizer of its own'));
  });
});

describe('a bad file is refused by its fault', () => {
  const QUERY = 'blk.0.attn_q.weight';
  const [SIZE, TYPE, OFFSET] = [4, 20, 24];

  test.each([
    ['an empty file', () => Buffer.alloc(0), 'BAD_FILE', 'truncated'],
    ['a page', () => Buffer.from('<!doctype html>'), 'BAD_FILE', 'starts with "<!do"'],
    ['version 1', () => withUint32(4, 1), 'UNSUPPORTED', 'version 1'],
    ['a cut in the header', () => bytes.subarray(0, 2000), 'BAD_FILE', 'truncated'],
    ['a cut in the data', () => bytes.subarray(0, -100), 'BAD_FILE', 'truncated: the tensor "output.weight"'],
    ['too many tensors', () => withUint64(8, 2 ** 40), 'BAD_FILE', 'claims 1099511627776 tensors'],
    ['too many entries', () => withUint64(16, 2 ** 62), 'BAD_FILE', 'entries of metadata'],
    ['a long key', () => withUint64(24, 2 ** 33), 'BAD_FILE', 'its header claims'],
    ['a long array', () => withUint64(after('tokenizer.ggml.tokens') + 8, 2 ** 20), 'BAD_FILE', 'its header claims'],
    ['an unknown value', () => withUint32(after('general.name'), 77), 'BAD_FILE', 'unknown type 77'],
    ['another architecture', () => withText('llama', 'mamba'), 'UNSUPPORTED', 'architecture "mamba"'],
    ['another splitting', () => withText('gpt-2', 'tekke'), 'UNSUPPORTED', '"tekke" for tokenizer.ggml.pre'],
    ['a missing setting', () => withText('block_count', 'block_other'), 'BAD_FILE', 'block_count must be'],
    ['more layers than it has', () => withSetting('block_count', 200), 'BAD_FILE', 'lacks the tensor "blk.2.'],
    ['fewer layers than it has', () => withSetting('block_count', 1), 'UNSUPPORTED', 'the tensor "blk.1.'],
    [
      'a width that it lacks',
      () => withSetting('feed_forward_length', 2 ** 30),
      'BAD_FILE',
      '"blk.0.ffn_gate.weight" of shape',
    ],
    ['an end token that it lacks', () => withSetting('eos_token_id', 9999), 'BAD_FILE', 'eos_token_id must be'],
    ['a type of 2 bits', () => withUint32(after(QUERY) + TYPE, 10), 'UNSUPPORTED', `"${QUERY}" as Q2_K`],
    ['rows of no whole block', () => withUint64(after(QUERY) + SIZE, 48), 'BAD_FILE', `"${QUERY}" cannot be q4_0`],
    ['a huge tensor', () => withUint64(after(QUERY) + SIZE, 2 ** 50), 'BAD_FILE', `"${QUERY}" ends at`],
    ['tensors on the same bytes', () => withUint64(after(QUERY) + OFFSET, 0), 'BAD_FILE', 'overlaps'],
    ['a tensor twice', () => withText('blk.0.attn_k', 'blk.0.attn_q'), 'BAD_FILE', `"${QUERY}" twice`],
    ['scales that are NaN', () => changed((copy) => copy.fill(0xff, copy.length - 200)), 'BAD_FILE', 'NaN or infinity'],
  ])('%s', async (_, make, code, message) => {
    await expect(open(make())).rejects.toMatchObject(refusal(code, message));
  });

  test('a file of 5 GB, before any of it is read', async () => {
    const path = join(writeFiles(newFolder(), { 'huge.gguf': bytes }), 'huge.gguf');
    truncateSync(path, 5e9);
    await expect(open(path)).rejects.toMatchObject(refusal('OUT_OF_MEMORY', 'huge.gguf has 5.0 GB'));

    const server = createServer((_, response) => response.writeHead(200, { 'content-length': 5e9 }).write(bytes));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const opening = open(`http://127.0.0.1:${server.address().port}/huge.gguf`);
    await expect(opening).rejects.toMatchObject(refusal('OUT_OF_MEMORY', 'huge.gguf has 5.0 GB'));
    server.close();
    server.closeAllConnections();
  });

  test('a header past the limit', async () => {
    const path = join(writeFiles(newFolder(), { 'long.gguf': withUint64(24, 1e8) }), 'long.gguf');
    truncateSync(path, 2e8);
    await expect(open(await openAsBlob(path))).rejects.toMatchObject(refusal('BAD_FILE', 'the limit is'));
  });

  test('a header with random bytes changed loads and runs, or is refused', async () => {
    const random = seeded(17);
    // Most of a header is its tokens, so the changes go around those.
    const spans = [
      [0, after('tokenizer.ggml.tokens') + 40],
      [after('tokenizer.ggml.token_type') - 30, after('tokenizer.ggml.token_type') + 40],
      [bytes.indexOf('tokenizer.ggml.bos_token_id'), after('output.weight') + 1400],
    ];
    const outcomes = new Set();
    for (let round = 0; round < 4 * ROUNDS; round++) {
      const [first, end] = pick(random, spans);
      const at = first + Math.floor(random() * (end - first));
      const file = changed((copy) => (copy[at] = pick(random, [0, 1, 0x7f, 0xff, copy[at] ^ 1, copy[at] + 32])));
      const use = async () => {
        const writer = await TextGenerator.fromPretrained(file, { threads: 1 });
        const writing = writer.generate('the', { maxNewTokens: 2 });
        await attempt(writing, ['INVALID_ARGUMENT', 'NON_FINITE']).finally(() => writer.dispose());
      };
      outcomes.add(await attempt(use(), ['BAD_FILE', 'UNSUPPORTED']));
    }
    expect([...outcomes].sort()).toEqual(['BAD_FILE', 'UNSUPPORTED', 'ok']);
  });
});
