// Instructions, ShareGPT's turns and preferences, as a generator reads them.

import { readJsonl } from 'wasmtrain/text';
import { writeFiles } from '../support/folders.js';
import { refusal, useGenerators } from '../support/generators.js';
import { CONTEXT, END_ID, idsOf, tinyModelFiles, TURN_ID } from '../support/tiny-language-models.js';

const { newFolder, open, folderOf } = useGenerators();
const tiny = (family = 'llama', changes = {}) => open(folderOf(family, 32, changes));
const say = (role) => (content) => ({ role, content });
const [system, user, reply] = ['system', 'user', 'assistant'].map(say);
const lossOf = async (writer, data, options) => (await writer.evaluate(data, options)).loss;

/** The summed loss of `answer` after `prompt`, from the model's own logits. */
async function surprise(writer, prompt, answer) {
  const ids = [...prompt, ...answer];
  const { data, shape } = await writer.model.predict([ids.slice(0, -1)]);
  return answer.reduce((total, id, index) => {
    const row = data.subarray((prompt.length - 1 + index) * shape[2], (prompt.length + index) * shape[2]);
    return total + Math.log(row.reduce((sum, logit) => sum + Math.exp(logit), 0)) - row[id];
  }, 0);
}
const asked = (text) => [TURN_ID, ...idsOf(`u:${text}`), END_ID, ...idsOf('\n'), TURN_ID, ...idsOf('a:')];
const ended = (text) => [...idsOf(text), END_ID];

describe('a prompt and its answer', () => {
  const turns = (...values) => values.map(([from, value]) => ({ from, value }));
  const plain = [user('2+2?'), reply('4')];

  test.each([
    [{ prompt: '2+2?', completion: '4' }, plain],
    [{ Prompt: '2+2?', ' Completion': 4, id: 7 }, plain],
    [{ question: '2+2?', answer: '4' }, plain],
    [{ input: '2+2?', output: '4' }, plain],
    [{ question: 'Add', context: '2, 2', answer: '4' }, [user('Add\n\n2, 2'), reply('4')]],
    [{ prompt: [user('2+2?')], completion: [reply('4')] }, plain],
    [{ prompt: '<turn>u:2+2?<end>\n<turn>a:', completion: '4<end>\n' }, plain],
    [{ instruction: '2+2?', input: '', output: '4', text: 'Below is' }, plain],
    [{ instruction: '2+2?', input: null, response: '4', system: '' }, plain],
    [{ instruction: 'Add', input: '2, 2', output: '4', system: 'Hi' }, [system('Hi'), user('Add\n\n2, 2'), reply('4')]],
    [{ instruction: '2+2?', output: '4', history: [['a', 'b']] }, [user('a'), { ...reply('b'), weight: 0 }, ...plain]],
    [{ conversations: turns(['human', '2+2?'], ['gpt', '4']) }, plain],
    [{ conversations: plain }, plain],
    [{ system: 'Hi', conversations: turns(['Human', '2+2?'], ['GPT', '4']) }, [system('Hi'), ...plain]],
  ])('%j is the conversation that it stands for, as an object, JSON or JSON Lines', async (record, messages) => {
    const writer = await tiny();
    const expected = await lossOf(writer, [{ messages }]);
    const json = JSON.stringify([record], undefined, 2);
    for (const data of [[record], json, `${JSON.stringify(record)}\n`, await readJsonl(new Blob([json]))]) {
      expect(await lossOf(writer, data)).toBe(expected);
    }
  });

  test('the loss falls on the answer and its end alone, with a chat template or without', async () => {
    const [chatty, bare] = [await tiny(), await tiny('gpt2')];
    const record = { prompt: 'Sky:', completion: ' blue' };
    expect(await lossOf(chatty, [record])).toBeCloseTo((await surprise(chatty, asked('Sky:'), ended(' blue'))) / 6, 4);
    expect(await lossOf(bare, [record])).toBeCloseTo((await surprise(bare, idsOf('Sky:'), ended(' blue'))) / 6, 4);
    const alpaca = idsOf('### Instruction:\nAdd\n\n### Input:\n2 2\n\n### Response:\n');
    const loss = await lossOf(bare, [{ instruction: 'Add', input: '2 2', output: '4' }]);
    expect(loss).toBeCloseTo((await surprise(bare, alpaca, ended('4'))) / 2, 4);
  });

  test('an answer past the window is still learned, and one that a given length cuts is reported', async () => {
    const writer = await tiny();
    const long = (completion) => ({ prompt: 'x'.repeat(3 * CONTEXT), completion });
    expect(await lossOf(writer, [long('yes')])).not.toBe(await lossOf(writer, [long('yet')]));

    const warnings = [];
    const options = { sequenceLength: 32, onWarning: ({ message }) => warnings.push(message) };
    await writer.evaluate([{ prompt: 'a', completion: 'b' }, long('yes')], options);
    expect(warnings).toEqual([expect.stringContaining('data[1] was truncated to 32 tokens')]);
    await expect(writer.fit([long('yes')], options)).rejects.toMatchObject(refusal('INVALID_ARGUMENT', 'No reply'));
  });

  test('a template that rewrites earlier replies gives a sample for each', async () => {
    const template =
      "{% for m in messages %}<turn>{{ m.role[0] }}:{{ '!' if loop.last and m.role == 'assistant' }}{{ m.content }}<end>\n\n" +
      "{% endfor %}{{ '<turn>a:' if add_generation_prompt }}";
    const writer = await open(writeFiles(newFolder(), { ...tinyModelFiles('llama'), 'chat_template.jinja': template }));
    const messages = [user('a'), reply('b'), user('c'), reply('d')];
    const apart = [{ messages: messages.slice(0, 2) }, { prompt: messages.slice(0, 3), completion: 'd' }];
    expect(await lossOf(writer, [{ messages }])).toBe(await lossOf(writer, apart));
  });

  test.each([
    [{ prompt: 'a' }, 'INVALID_ARGUMENT', 'has the fields "prompt"'],
    [{ prompt: 'a', completion: true }, 'INVALID_ARGUMENT', 'data[0].completion must be a string'],
    [{ prompt: 'a', completion: [user('b')] }, 'INVALID_ARGUMENT', 'no message of the role "assistant"'],
    [{ prompt: 'a', completion: 'b', label: false }, 'UNSUPPORTED', 'data[0].label'],
    [{ instruction: 'a', output: 'b', images: ['c.png'] }, 'UNSUPPORTED', 'data[0].images'],
    [{ instruction: 'a', output: 'b', rejected: 'c' }, 'UNSUPPORTED', 'data[0].rejected'],
    [{ conversations: turns(['human', 'a'], ['observation', 'b']) }, 'UNSUPPORTED', 'conversations[1].from'],
    [{ chosen: 'a', rejected: 'b' }, 'INVALID_ARGUMENT', 'data[0] has no prompt'],
  ])('%j is refused', async (record, code, message) => {
    await expect((await tiny()).fit([record])).rejects.toMatchObject(refusal(code, message));
  });
});

describe('preferences', () => {
  const PAIRS = ['Hi', 'Tea, then?', 'Why'].map((prompt) => ({ prompt, chosen: 'please do', rejected: 'NO' }));
  const FAST = { maxSteps: 6, optimizer: { learningRate: 1e-2 } };

  test.each([
    ['llama', asked, undefined],
    ['llama', asked, { targetModules: 'all' }],
    ['gpt2', idsOf, { dropout: 0.5 }],
  ])("%s starts at log 2, and has DPO's loss against the model without its adapter", async (family, promptOf, lora) => {
    const [writer, reference] = [await tiny(family), await tiny(family)];
    const losses = [];
    await writer.fit(PAIRS, { ...FAST, lora, onStep: ({ loss }) => losses.push(loss) });
    expect(losses[0]).toBeCloseTo(Math.LN2, 6);

    const gap = async (model, { prompt, chosen, rejected }) =>
      (await surprise(model, promptOf(prompt), ended(rejected))) -
      (await surprise(model, promptOf(prompt), ended(chosen)));
    let total = 0;
    for (const pair of PAIRS)
      total += Math.log1p(Math.exp(-0.02 * ((await gap(writer, pair)) - (await gap(reference, pair)))));
    expect(await writer.evaluate(PAIRS, { dpo: { beta: 0.02 } })).toEqual({
      loss: expect.closeTo(total / 3, 4),
      accuracy: 1,
    });
    const turned = PAIRS.map(({ prompt, chosen, rejected }) => ({ prompt, chosen: rejected, rejected: chosen }));
    expect((await writer.evaluate(turned)).accuracy).toBe(0);
  });

  test('every form of a pair is the same pair', async () => {
    const writer = await tiny();
    await writer.fit(PAIRS, FAST);
    const whole = (content) => [user('Hi'), reply(content)];
    const forms = [
      { instruction: 'Hi', input: '', output: 'other', chosen: 'please do', rejected: 'NO' },
      { prompt: [user('Hi')], chosen: [reply('please do')], rejected: reply('NO') },
      {
        prompt: 'Hi',
        chosen: whole('please do'),
        rejected: whole('NO'),
        messages: whole('please do'),
        score_chosen: 8,
      },
      { conversations: [{ from: 'human', value: 'Hi' }], chosen: { from: 'gpt', value: 'please do' }, rejected: 'NO' },
    ];
    for (const form of forms) expect(await writer.evaluate([form])).toEqual(await writer.evaluate([PAIRS[0]]));
  });

  test('a run resumes with the same bits, and not with another beta', async () => {
    const options = { ...FAST, validation: 0.34, checkpoint: { name: 'pairs', store: newFolder() } };
    const controller = new AbortController();
    const stopping = { ...options, signal: controller.signal, onEpoch: () => controller.abort(new Error('Enough')) };
    await expect((await tiny()).fit(PAIRS, stopping)).rejects.toThrow('Enough');
    const changed = (await tiny()).fit(PAIRS, { ...options, dpo: { beta: 0.5 } });
    await expect(changed).rejects.toMatchObject({ code: 'CHECKPOINT_MISMATCH' });

    const [resumed, unbroken] = [await tiny(), await tiny()];
    const { resumedFrom, history } = await resumed.fit(PAIRS, options);
    expect([resumedFrom, history.at(-1).valAccuracy]).toEqual([1, 1]);
    await unbroken.fit(PAIRS, { ...options, checkpoint: undefined });
    expect(await resumed.model.getWeights()).toEqual(await unbroken.model.getWeights());
  });

  test('a stream and an estimate take them, given `dpo`', async () => {
    const writer = await tiny();
    const plain = await writer.estimateMemory({ samples: 3 });
    expect((await writer.estimateMemory({ samples: 3, dpo: {} })).activationBytes).toBeGreaterThan(
      plain.activationBytes,
    );
    const trainer = writer.fitStream({ ...FAST, trainSamples: 3, dpo: {} });
    for (const pair of PAIRS) await trainer.push(pair);
    await trainer.done;
    expect((await writer.evaluate(PAIRS)).accuracy).toBe(1);
  });

  test('a long prompt loses its start, with a warning, and a long answer is refused', async () => {
    const writer = await tiny('gpt2');
    await writer.fit(PAIRS, FAST);
    const warnings = [];
    const options = { sequenceLength: 12, onWarning: ({ message }) => warnings.push(message) };
    const cut = await writer.evaluate([{ ...PAIRS[0], prompt: 'Well then, why' }], options);
    expect(cut).toEqual(await writer.evaluate([{ ...PAIRS[0], prompt: 'why' }]));
    expect(warnings).toEqual([expect.stringContaining("data[0] was truncated to 12 tokens, from the prompt's start")]);
    await expect(writer.fit(PAIRS, { sequenceLength: 9 })).rejects.toMatchObject(
      refusal('INVALID_ARGUMENT', 'data[0] has'),
    );
  });

  test.each([
    [[...PAIRS, 'a text'], {}, 'data[3] has no chosen and rejected answer, but data[0] has both'],
    [['a text'], { dpo: {} }, 'the option "dpo" is set'],
    [PAIRS, { tune: 'all' }, 'need tune: "lora"'],
    [PAIRS, { dpo: { beta: 0 } }, 'beta of dpo'],
  ])('what cannot be meant is refused, and leaves no adapter: %#', async (data, options, message) => {
    const writer = await tiny();
    await expect(writer.fit(data, options)).rejects.toMatchObject(refusal('INVALID_ARGUMENT', message));
    expect(writer.adapters).toEqual([]);
  });
});
