import { once } from 'node:events';
import { createServer } from 'node:http';
import { TextGenerator } from 'wasmtrain/text';
import { useFolders, writeFiles } from '../support/folders.js';
import { decodeTensors, encodeTensors } from '../support/safetensors.js';
import { CONTEXT, END_ID, idsOf, tinyModelFiles, TURN_ID } from '../support/tiny-language-models.js';

const TEXT = 'the quick brown fox jumps over the lazy dog. '.repeat(8);
const FAMILIES = ['gpt2', 'llama'];
const MEMORIZE = { tune: 'all', maxSteps: 120, optimizer: { learningRate: 1e-2 } };

const newFolder = useFolders();
const opened = [];
afterEach(() => Promise.all(opened.splice(0).map((each) => each.dispose())));

const kept = async (opening) => opened[opened.push(await opening) - 1];
const from = (files, options) =>
  kept(TextGenerator.fromPretrained(writeFiles(newFolder(), files), { seed: 1, threads: 1, ...options }));
const tiny = (family, options) => from(tinyModelFiles(family), options);
const refusal = (code, message) => ({ code, message: expect.stringMatching(message) });
const say = (role, content) => ({ role, content });

/** The loss of each token but the first, from the model's own logits. */
async function tokenLosses(writer, ids) {
  const { data, shape } = await writer.model.predict([ids.slice(0, -1)]);
  return ids.slice(1).map((id, place) => {
    const row = data.subarray(place * shape[2], (place + 1) * shape[2]);
    return Math.log(row.reduce((sum, logit) => sum + Math.exp(logit), 0)) - row[id];
  });
}
const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;

describe('generate', () => {
  test.each(FAMILIES)('%s takes the likeliest token with its cache, as it would without', async (family) => {
    const writer = await tiny(family);
    const ids = idsOf('Once');
    for (let count = 0; count < 20; count++) {
      const row = (await writer.model.predict([ids])).data.subarray(-258);
      ids.push(row.indexOf(Math.max(...row)));
    }
    const expected = new TextDecoder().decode(Uint8Array.from(ids.slice(4).filter((id) => id !== TURN_ID)));
    expect(new Set(expected).size).toBeGreaterThan(4);
    for (const options of [{ temperature: 0 }, { topK: 1 }, { topP: 1e-6 }]) {
      expect(await writer.generate('Once', { maxNewTokens: 20, ...options })).toBe(expected);
    }
  });

  test('draws anew each time, in a way that a seed fixes', async () => {
    const [writer, twin] = [await tiny('gpt2'), await tiny('gpt2')];
    const draw = (each, seed) => each.generate('Once', { maxNewTokens: 20, seed });
    const [first, second] = [await draw(writer), await draw(writer)];
    expect(second).not.toBe(first);
    expect([await draw(twin), await draw(twin)]).toEqual([first, second]);
    expect(await draw(writer, 7)).toBe(await draw(writer, 7));
  });

  test('streams whole characters, holds back what may be a stop, and ends where documents did', async () => {
    const writer = await tiny('llama');
    await writer.fit(['>Привет, 世界 🌍!', ''], MEMORIZE);
    async function stream(options) {
      const pieces = [];
      const text = await writer.generate('>', { temperature: 0, onToken: (piece) => pieces.push(piece), ...options });
      expect(pieces.join('')).toBe(text);
      return pieces;
    }
    expect(await stream()).toEqual([...'Привет, 世界 🌍!']);
    expect(await stream({ stop: ['nothing', ', 世'] })).toEqual([...'Привет']);
    expect(await stream({ stop: 'вex' })).toEqual([...'При', 'ве', ...'т, 世界 🌍!']);
    expect(await stream({ stop: idsOf(' ') })).toEqual([...'Привет,']);
    expect(await stream({ maxNewTokens: 4 })).toEqual([...'Пр']);
    expect(await stream({ maxNewTokens: 0 })).toEqual([]);
  });

  test('ends on an abort, a failing callback or dispose', async () => {
    const writer = await tiny('gpt2');
    const [controller, reason] = [new AbortController(), new Error('enough')];
    let calls = 0;
    const onToken = () => ++calls === 2 && controller.abort(reason);
    await expect(writer.generate('a', { signal: controller.signal, onToken })).rejects.toBe(reason);
    expect(calls).toBe(2);
    await expect(writer.generate('a', { onToken: () => Promise.reject(reason) })).rejects.toBe(reason);
    expect(await writer.generate('a', { maxNewTokens: 5 })).not.toBe('');
    await expect(writer.generate('a', { onToken: () => void writer.dispose() })).rejects.toMatchObject({
      code: 'DISPOSED',
    });
  });

  test('takes an empty prompt, and keeps the end of a long one with one warning', async () => {
    const writer = await tiny('gpt2');
    const warnings = [];
    const options = { temperature: 0, maxNewTokens: 10, onWarning: ({ message }) => warnings.push(message) };
    expect(await writer.generate('', options)).toBe(await writer.generate('<end>', options));
    const long = TEXT.repeat(300);
    expect(await writer.generate(long, options)).toBe(await writer.generate(long.slice(10 - CONTEXT), options));
    expect(await writer.generate('a', { ...options, maxNewTokens: 1e6 })).not.toBe('');
    expect(warnings).toEqual([expect.stringMatching(/108000 tokens.*truncated to its last 54/)]);
  });

  test('works during fit', async () => {
    const writer = await tiny('llama');
    const samples = [];
    const onEpoch = async () => samples.push(await writer.generate('the', { maxNewTokens: 8, temperature: 0 }));
    await writer.fit(TEXT, { epochs: 2, onEpoch });
    expect(samples).toEqual([expect.any(String), await writer.generate('the', { maxNewTokens: 8, temperature: 0 })]);
  });
});

describe('the loss', () => {
  test.each(FAMILIES)('of %s is the mean over every token, whatever the windows and batches', async (family) => {
    const writer = await tiny(family);
    const ids = idsOf(TEXT.slice(0, 40));
    const windows = [ids.slice(0, 17), ids.slice(16, 33), ids.slice(32)];
    const expected = mean((await Promise.all(windows.map((each) => tokenLosses(writer, each)))).flat());
    for (const batchSize of [1, 3]) {
      const { loss, perplexity } = await writer.evaluate(TEXT.slice(0, 40), { sequenceLength: 16, batchSize });
      expect(loss).toBeCloseTo(expected, 4);
      expect(perplexity).toBe(Math.exp(loss));
    }
    const before = await writer.evaluate(TEXT);
    await writer.fit(TEXT, { sequenceLength: 5, maxSteps: 1, optimizer: { learningRate: 0 } });
    expect(await writer.evaluate(TEXT)).toEqual(before);
  });

  test("of a conversation counts the assistant's words and the end of its turns", async () => {
    const writer = await tiny('llama');
    const messages = [
      say('system', 'be'),
      say('user', 'hi'),
      say('assistant', 'yo'),
      say('user', '?'),
      say('assistant', 'né'),
    ];
    const tokens = messages.flatMap(({ role, content }) => [
      ...[TURN_ID, ...idsOf(`${role[0]}:`)].map((id) => [id, false]),
      ...[...idsOf(content), END_ID].map((id) => [id, role === 'assistant']),
      [10, false],
    ]);
    const losses = await tokenLosses(
      writer,
      tokens.map(([id]) => id),
    );
    const expected = mean(losses.filter((_, place) => tokens[place + 1][1]));
    expect((await writer.evaluate([{ messages }])).loss).toBeCloseTo(expected, 4);

    const steps = [];
    await writer.fit([{ messages }], { ...MEMORIZE, onStep: ({ loss }) => steps.push(loss) });
    expect(steps[0]).toBeCloseTo(expected, 4);
    expect(await writer.generate(messages.slice(0, 4), { temperature: 0 })).toBe('né');
  });

  test('reports conversations that sequenceLength cuts once, and takes a very long text whole', async () => {
    const writer = await tiny('llama');
    const long = { messages: [say('user', 'hi'), say('assistant', TEXT)] };
    const late = { messages: [say('user', TEXT), say('assistant', 'ok')] };
    const warnings = [];
    const onWarning = ({ message }) => warnings.push(message);
    const cut = { sequenceLength: CONTEXT, onWarning };
    const { history } = await writer.fit([TEXT, long, late], { ...cut, epochs: 2, validation: [long] });
    expect(warnings).toEqual([expect.stringMatching(/^data\[1\] and 2 more were truncated to 64 tokens/)]);
    expect(history[1].valLoss).toBeCloseTo((await writer.evaluate([long], cut)).loss, 5);
    await expect(writer.fit([late], cut)).rejects.toMatchObject(refusal('INVALID_ARGUMENT', /Raise sequenceLength/));

    const onStep = ({ totalSteps }) => (warnings.push(totalSteps), writer.model.stop());
    await writer.fit(TEXT.repeat(1000), { sequenceLength: 60, onStep });
    expect(warnings.at(-1)).toBe(3000);
  });
});

test.each([
  ['gpt2', 'lora'],
  ['llama', 'lora'],
  ['llama', 'all'],
])('%s with tune: %s resumes exactly after a cancel, in a new model', async (family, tune) => {
  const options = { tune, sequenceLength: 16, maxSteps: 30, ...(tune === 'lora' && { lora: { dropout: 0.1 } }) };
  const straight = await tiny(family);
  await straight.fit(TEXT, options);

  const checkpoint = { name: 'writer', store: newFolder() };
  const controller = new AbortController();
  const cancelled = (await tiny(family)).fit(TEXT, {
    ...options,
    checkpoint,
    signal: controller.signal,
    onEpoch: () => controller.abort(),
  });
  await expect(cancelled).rejects.toMatchObject({ name: 'AbortError' });
  const resumed = await tiny(family, { threads: 2 });
  await expect(resumed.fit(`${TEXT}!`, { ...options, checkpoint })).rejects.toMatchObject({
    code: 'CHECKPOINT_MISMATCH',
  });
  expect(await resumed.fit(TEXT, { ...options, checkpoint })).toMatchObject({ resumedFrom: 12, steps: 30 });
  expect(await resumed.model.getWeights()).toEqual(await straight.model.getWeights());
});

test.each(FAMILIES)('a saved %s stands alone, or refers to its base', async (family) => {
  const writer = await tiny(family);
  await writer.fit(TEXT, { maxSteps: 3, lora: { rank: 3, alpha: 7 } });
  const [whole, slim] = [await writer.save(), await writer.save({ base: 'reference' })];
  expect(Object.keys(decodeTensors(slim).tensors).filter((name) => !/lora_|^@files/.test(name))).toEqual([]);
  for (const bytes of [whole, slim]) {
    const copy = await kept(TextGenerator.load(bytes));
    expect(await copy.generate('the', { seed: 1 })).toBe(await writer.generate('the', { seed: 1 }));
    expect(await copy.exportAdapter()).toEqual(await writer.exportAdapter());
    expect((await copy.model.memory()).weightBytes).toBe((await writer.model.memory()).weightBytes);
  }
});

describe('says what to do about', () => {
  test.each([
    ['gpt2', { model_type: 'mamba' }, 'UNSUPPORTED', /"mamba".*Choose one of these: GPT-2; Llama/],
    ['gpt2', { activation_function: 'mish' }, 'UNSUPPORTED', /activation_function is "mish"/],
    ['llama', { rope_scaling: { rope_type: 'yarn' } }, 'UNSUPPORTED', /rope_type is "yarn"/],
    ['gpt2', { n_embd: 'wide' }, 'BAD_FILE', /n_embd must be/],
    ['gpt2', { n_head: 5 }, 'BAD_FILE', /attn/],
    ['llama', { vocab_size: 300 }, 'BAD_FILE', /embed_tokens.weight" of shape/],
  ])('a %s with %j', async (family, changes, code, message) => {
    await expect(from(tinyModelFiles(family, changes))).rejects.toMatchObject(refusal(code, message));
  });

  test('a missing tensor or tokenizer', async () => {
    const files = tinyModelFiles('llama');
    const { tensors } = decodeTensors(files['model.safetensors']);
    delete tensors['model.norm.weight'];
    await expect(from({ ...files, 'model.safetensors': encodeTensors(tensors) })).rejects.toMatchObject(
      refusal('BAD_FILE', /lacks the tensor "model.norm.weight". Check/),
    );
    delete files['tokenizer.json'];
    await expect(from(files)).rejects.toMatchObject(refusal('NOT_FOUND', /no tokenizer.json/));
  });

  test('a saved file whose tokenizer would be exported to another folder', async () => {
    const { tensors, metadata } = decodeTensors(await (await tiny('gpt2')).save());
    const file = encodeTensors({ ...tensors, '@files/../tokenizer.json': tensors['@files/tokenizer.json'] }, metadata);
    await expect(TextGenerator.load(file)).rejects.toMatchObject(refusal('BAD_FILE', /a path inside the model/));
  });

  test('a gated or missing repository, and a download that breaks off', async () => {
    const files = tinyModelFiles('gpt2');
    process.env.XDG_CACHE_HOME = newFolder();
    const breaks = new Set(['tokenizer.json', 'model.safetensors']);
    const server = createServer(({ url }, response) => {
      const [, , model, , , name] = url.split('/');
      const content = model === 'tiny' && files[name];
      if (!content) return response.writeHead(model === 'gated' ? 401 : 404).end();
      response.writeHead(200, { 'Content-Length': Buffer.byteLength(content) });
      if (breaks.delete(name)) response.write(content.slice(0, 1000), () => response.destroy());
      else response.end(content);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const load = (id) =>
      kept(TextGenerator.fromPretrained(id, { hubUrl: `http://127.0.0.1:${server.address().port}` }));
    try {
      await expect(load('owner/gated')).rejects.toMatchObject(refusal('NOT_FOUND', /gated.*"token"/));
      await expect(load('owner/absent')).rejects.toMatchObject(refusal('NOT_FOUND', /Check the id/));
      expect(await (await load('owner/tiny')).evaluate(TEXT)).toEqual(await (await tiny('gpt2')).evaluate(TEXT));
    } finally {
      server.close();
      server.closeAllConnections();
    }
  });

  test('bad data and options, and stays as it was', async () => {
    const writer = await tiny('gpt2');
    const before = await writer.model.getWeights();
    const chat = [say('user', 'hi'), say('assistant', 'ho')];
    const cases = [
      [() => writer.fit(''), /no token to predict/],
      [() => writer.evaluate([]), /no token to predict/],
      [() => writer.fit(42), /data must be a string/],
      [() => writer.fit(['a', { story: 'b' }]), /data\[1\] must be a string or \{ messages \}/],
      [() => writer.fit([{ messages: [say('user')] }]), /data\[0\].messages\[0\].content/],
      [() => writer.fit([{ messages: chat.slice(0, 1) }]), /no message with the role "assistant"/],
      [() => writer.fit([{ messages: chat }]), /no chat template/],
      [() => writer.fit(TEXT, { sequenceLength: 65 }), /at most 64/],
      [() => writer.fit(TEXT, { tune: 'head' }), /one of "lora", "all"/],
      [() => writer.fit(TEXT, { tune: 'all', lora: {} }), /goes with tune: "lora"/],
      [
        () => writer.fit(TEXT, { lora: { targetModules: ['q_proj'] } }),
        /"q_proj".*Choose from "c_attn", "c_proj", "c_fc"\./,
      ],
      [() => writer.fit('ab', { validation: 0.5 }), /leaves none/],
      [() => writer.generate(), /prompt must be a string/],
      [() => writer.generate([]), /at least one message/],
      [() => writer.generate('a', { topP: 0 }), /topP/],
      [() => writer.generate('a', { stop: '' }), /stop/],
    ];
    for (const [call, message] of cases)
      await expect(call()).rejects.toMatchObject(refusal('INVALID_ARGUMENT', message));
    expect(await writer.model.getWeights()).toEqual(before);
  });
});

test('a model of 48 layers learns through adapters on every projection', async () => {
  const writer = await from(tinyModelFiles('llama', { num_hidden_layers: 48 }));
  const lora = { targetModules: 'all', dropout: 0.1 };
  const before = await writer.evaluate(TEXT);
  await writer.fit(TEXT, { lora, maxSteps: 10, optimizer: { learningRate: 1e-2 } });
  expect((await writer.evaluate(TEXT)).loss).toBeLessThan(0.8 * before.loss);
});
