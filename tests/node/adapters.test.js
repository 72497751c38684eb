import { checkpoints } from 'wasmtrain';
import { TextClassifier, TextGenerator } from 'wasmtrain/text';
import { ImageClassifier } from 'wasmtrain/vision';
import { useFolders, writeFiles } from '../support/folders.js';
import { randomTensor, relativeError, seeded } from '../support/numbers.js';
import { decodeTensors, encodeTensors } from '../support/safetensors.js';
import { tinyEncoderFiles, topicExamples } from '../support/tiny-encoder.js';
import { idsOf, tinyModelFiles } from '../support/tiny-language-models.js';
import { colourExamples, tinyResNetFiles } from '../support/tiny-resnet.js';

const [CONFIG, WEIGHTS] = ['adapter_config.json', 'adapter_model.safetensors'];
const TEXT = 'the quick brown fox jumps over the lazy dog. '.repeat(4);
const FAST = { tune: 'lora', maxSteps: 5, schedule: 'constant', optimizer: { learningRate: 2e-3 } };

const generator = (family) => ({
  Task: TextGenerator,
  files: () => tinyModelFiles(family),
  data: [TEXT, TEXT.toUpperCase()],
  x: [idsOf('the quick')],
});
const TASKS = {
  gpt2: generator('gpt2'),
  llama: generator('llama'),
  bert: {
    Task: TextClassifier,
    files: () => tinyEncoderFiles(),
    data: [topicExamples(8), topicExamples(9, ['city', 'pet', 'fruit'])],
    x: { input_ids: [[2, 12, 15, 3]], attention_mask: [[1, 1, 1, 1]] },
    head: 'classifier',
  },
  resnet: {
    Task: ImageClassifier,
    files: () => tinyResNetFiles(1),
    data: [colourExamples(8), colourExamples(9, ['blue', 'grey', 'red'])],
    x: randomTensor(seeded(1), [2, 32, 32, 3]),
    head: 'fc',
  },
};

const newFolder = useFolders();
const opened = [];
afterEach(() => Promise.all(opened.splice(0).map((each) => each.dispose())));

async function open(name, files = TASKS[name].files()) {
  const task = await TASKS[name].Task.fromPretrained(writeFiles(newFolder(), files), { seed: 1, threads: 1 });
  return opened[opened.push(task) - 1];
}
const configOf = (files) => JSON.parse(Buffer.from(files[CONFIG]));
const refusal = (code, message) => ({ code, message: expect.stringMatching(message) });

describe.each(Object.keys(TASKS))('%s', (name) => {
  const { data, x, head } = TASKS[name];
  const logits = (task) => task.model.predict(x);

  test('trains the adapter and any head, and nothing else', async () => {
    const task = await open(name);
    const before = await task.model.getWeights();
    const losses = [];
    await task.fit(data[0], { ...FAST, maxSteps: 40, onStep: ({ loss }) => losses.push(loss) });
    expect(losses.at(-1)).toBeLessThan(0.9 * losses[0]);
    const after = await task.model.getWeights();
    const changed = Object.keys(after).filter((each) => !before[each] || relativeError(after[each], before[each]) > 0);
    expect(changed.filter((each) => !each.includes('.lora_'))).toEqual(head ? [`${head}.weight`, `${head}.bias`] : []);
    const ups = changed.filter((each) => each.includes('.lora_B'));
    expect(new Set(ups.map((each) => after[each].data.some((value) => value !== 0)))).toEqual(new Set([true]));
  });

  test('keeps adapters by name, each with what it has learned since, also in its file', async () => {
    const [other, task] = [await open(name), await open(name)];
    await other.fit(data[1], { ...FAST, lora: { rank: 3, targetModules: 'all' } });
    await task.fit(data[0], FAST);
    const own = await logits(task);
    await task.loadAdapter(await other.exportAdapter(), { name: 'other' });
    expect([task.adapters, await logits(task)]).toEqual([['default', 'other'], own]);

    await task.useAdapter('other');
    expect([task.adapters, task.labels, await logits(task)]).toEqual([
      ['other', 'default'],
      other.labels,
      await logits(other),
    ]);
    await task.fit(data[1], FAST);
    const further = await logits(task);
    await task.useAdapter(null);
    await expect(task.exportAdapter()).rejects.toMatchObject(refusal('INVALID_ARGUMENT', /no adapter in use/));
    await task.fit(data[0], FAST);
    expect(task.adapters).toEqual(['default_2', 'default', 'other']);

    const again = opened[opened.push(await TASKS[name].Task.load(await task.save({ base: 'reference' }))) - 1];
    for (const [adapter, expected] of Object.entries({ default: own, other: further })) {
      await again.useAdapter(adapter);
      expect(await logits(again)).toEqual(expected);
    }
    expect(Object.keys(await again.exportPretrained()).filter((file) => file.includes('adapter'))).toEqual([]);
    await again.loadAdapter(null, { name: 'default_2' });
    await expect(again.useAdapter('default_2')).rejects.toMatchObject(
      refusal('NOT_FOUND', /It has "other", "default"\./),
    );
    expect(await logits(again)).toEqual(further);
  });

  test('swaps adapters of different shapes on one base', async () => {
    const [first, second, host] = [await open(name), await open(name), await open(name)];
    await first.fit(data[0], FAST);
    await second.fit(data[1], { ...FAST, lora: { rank: 3, alpha: 5, dropout: 0.1, targetModules: 'all' } });
    expect(configOf(await second.exportAdapter())).toMatchObject({ r: 3, lora_alpha: 5, lora_dropout: 0.1 });

    for (const tuned of [first, second, first]) {
      const files = await tuned.exportAdapter();
      await host.loadAdapter(tuned === first ? files : writeFiles(newFolder(), files));
      expect(await logits(host)).toEqual(await logits(tuned));
      expect(host.labels).toEqual(tuned.labels);
    }
    await host.loadAdapter(null);
    expect(Object.keys(await host.model.getWeights()).filter((each) => each.includes('lora'))).toEqual([]);
  });

  test('computes the same merged, exported whole, and saved by reference after the merge', async () => {
    const task = await open(name);
    await task.fit(data[0], { ...FAST, lora: { targetModules: 'all' } });
    const expected = await logits(task);
    const whole = await open(name, await task.exportPretrained());
    expect(await logits(task)).toEqual(expected);
    expect(relativeError(await logits(whole), expected)).toBeLessThan(1e-5);
    expect(whole.labels).toEqual(task.labels);

    await task.save({ base: 'reference' }); // which leaves the hashes of frozen weights in their cache
    await task.mergeAdapter();
    expect(await task.model.getWeights()).toEqual(await whole.model.getWeights());
    const copy = await TASKS[name].Task.load(await task.save({ base: 'reference' }));
    opened.push(copy);
    expect(await logits(copy)).toEqual(await logits(task));
    await expect(task.exportAdapter()).rejects.toMatchObject(refusal('INVALID_ARGUMENT', /no adapter/));

    const warnings = [];
    await task.fit(data[0], { ...FAST, onWarning: ({ message }) => warnings.push(message) });
    await task.exportAdapter();
    expect(warnings).toEqual([expect.stringMatching(/is no longer that of .* Use exportPretrained/)]);
  });

  test('checkpoints only what is trained, and resumes exactly', async () => {
    const checkpoint = { name: 'tuned', store: newFolder() };
    const [straight, stopped, resumed] = [await open(name), await open(name), await open(name)];
    const options = { ...FAST, maxSteps: 6, lora: { rank: 2 } };
    await straight.fit(data[0], options);
    await stopped.fit(data[0], { ...options, checkpoint, onEpoch: () => stopped.model.stop() });

    const trained = Object.values(decodeTensors((await stopped.exportAdapter())[WEIGHTS]).tensors);
    const withMoments = 3 * trained.reduce((sum, { data }) => sum + data.byteLength, 0);
    const { length } = await checkpoints.export('tuned', { store: checkpoint.store });
    expect(length - withMoments).toBeGreaterThan(0);
    expect(length - withMoments).toBeLessThan(4000);

    // The refused run must take its adapter away again, or the right rank would be refused next.
    await expect(resumed.fit(data[0], { ...options, checkpoint, lora: { rank: 4 } })).rejects.toMatchObject({
      code: 'CHECKPOINT_MISMATCH',
    });
    expect((await resumed.fit(data[0], { ...options, checkpoint })).resumedFrom).toBeGreaterThan(0);
    expect(await resumed.model.getWeights()).toEqual(await straight.model.getWeights());
  });
});

test('a second fit trains the same adapter on, and cannot reshape it', async () => {
  const writer = await open('llama');
  await writer.fit(TEXT, { ...FAST, lora: { rank: 4 } });
  const before = await writer.model.getWeights();
  await writer.fit(TEXT, { maxSteps: 1, optimizer: { learningRate: 0 }, lora: { dropout: 0.2 } });
  for (const lora of [{ rank: 8 }, { alpha: 1 }, { targetModules: ['k_proj'] }]) {
    await expect(writer.fit(TEXT, { lora })).rejects.toMatchObject(
      refusal('INVALID_ARGUMENT', /already has an adapter/),
    );
  }
  expect(await writer.model.getWeights()).toEqual(before);
  expect(configOf(await writer.exportAdapter())).toMatchObject({ r: 4, lora_alpha: 8, lora_dropout: 0.2 });
});

test('an adapter that is refused leaves the one that was there', async () => {
  const [writer, other] = [await open('llama'), await open('gpt2')];
  for (const each of [writer, other]) await each.fit(TEXT, FAST);
  const files = await writer.exportAdapter();
  const { tensors } = decodeTensors(files[WEIGHTS]);
  const last = Object.keys(tensors).at(-1);
  const { [last]: dropped, ...others } = tensors;
  const withConfig = (changes) => ({ ...files, [CONFIG]: JSON.stringify({ ...configOf(files), ...changes }) });
  const withTensors = (all) => ({ ...files, [WEIGHTS]: encodeTensors(all) });
  const settings = {
    peft_type: 'IA3',
    use_dora: true,
    rank_pattern: { q_proj: 2 },
    alpha_pattern: { q_proj: 2 },
    layer_replication: [[0, 1]],
    bias: 'all',
    init_lora_weights: 'pissa',
  };
  const cases = [
    ...Object.entries(settings).map(([key, value]) => [withConfig({ [key]: value }), 'UNSUPPORTED', `"${key}"`]),
    ...['lora_ga', 'astra', 'olora', 'a_later_one'].map((start) => [
      withConfig({ init_lora_weights: start }),
      'UNSUPPORTED',
      start,
    ]),
    [withConfig({ kasa_config: { beta: 1 } }), 'UNSUPPORTED', 'kasa_config'],
    [withConfig({ r: 4 }), 'BAD_FILE', /of shape \[8, 32\], but the model needs \[4, 32\]/],
    [withConfig({ lora_alpha: 'much' }), 'BAD_FILE', /lora_alpha/],
    [{ ...files, [CONFIG]: '{' }, 'BAD_FILE', /not valid JSON/],
    [{ ...files, [WEIGHTS]: files[WEIGHTS].subarray(0, -4) }, 'BAD_FILE', /truncated/],
    [withTensors(others), 'BAD_FILE', `lacks the tensor "${last}"`],
    [withTensors({ ...others, [last]: { ...dropped, data: dropped.data.map(() => NaN) } }), 'BAD_FILE', /NaN/],
    [withTensors({}), 'BAD_FILE', /no LoRA weights/],
    [await other.exportAdapter(), 'BAD_FILE', /c_attn.*made for this model/],
    [{ [CONFIG]: files[CONFIG] }, 'INVALID_ARGUMENT', WEIGHTS],
    [undefined, 'INVALID_ARGUMENT', CONFIG],
  ];
  for (const [source, code, message] of cases) {
    await expect(writer.loadAdapter(source)).rejects.toMatchObject(refusal(code, message));
  }
  expect(await writer.exportAdapter()).toEqual(files);
});

test("a sentence encoder refuses a head that was trained on Transformers' features", async () => {
  const intents = await open('bert');
  await intents.fit(TASKS.bert.data[0], FAST);
  const files = await intents.exportAdapter();
  const foreign = { ...files, [WEIGHTS]: encodeTensors(decodeTensors(files[WEIGHTS]).tensors) };
  await expect(intents.loadAdapter(foreign)).rejects.toMatchObject(
    refusal('UNSUPPORTED', /Merge the adapter with PEFT/),
  );
});

test('a network with nothing pretrained has no use for an adapter', async () => {
  const photos = await ImageClassifier.create({ size: 8 });
  opened.push(photos);
  await expect(photos.fit(colourExamples(4), FAST)).rejects.toMatchObject(
    refusal('INVALID_ARGUMENT', /fromPretrained/),
  );
  expect(photos.labels).toEqual([]);
});
