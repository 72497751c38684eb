// What a generator makes of JSON Lines, and of the fields of a conversation.

import { readJsonl, TextGenerator } from 'wasmtrain/text';
import { useFolders, writeFiles } from '../support/folders.js';
import { CONTEXT, END_ID, idsOf, tinyModelFiles, TURN_ID } from '../support/tiny-language-models.js';

const TOOL_TEMPLATE =
  '{% if tools %}{{ tools | tojson }}{% endif %}' +
  "{% for m in messages %}{{ '<turn>' + m.role[0] + ':' + m.content }}" +
  '{% if m.tool_calls is defined %}{% for c in m.tool_calls %}{{ c.function.name }}{{ c.function.arguments | tojson }}' +
  "{% endfor %}{% endif %}<end>{% endfor %}{% if add_generation_prompt %}{{ '<turn>a:' }}{% endif %}";

const newFolder = useFolders();
let writer, caller;

function open(files) {
  const folder = writeFiles(newFolder(), { ...tinyModelFiles('llama'), ...files });
  return TextGenerator.fromPretrained(folder, { seed: 1, threads: 1 });
}

beforeAll(async () => {
  writer = await open();
  caller = await open({ 'chat_template.jinja': TOOL_TEMPLATE });
});
afterAll(() => Promise.all([writer.dispose(), caller.dispose()]));

const user = (content, more) => ({ role: 'user', content, ...more });
const reply = (content, more) => ({ role: 'assistant', content, ...more });
const chat = (...messages) => ({ messages });
const lossOf = async (task, data) => (await task.evaluate(data)).loss;
const refusal = (code, message) => ({ code, message: expect.stringContaining(message) });

const RECORDS = [chat(user('hi'), reply('héllo')), { id: 7, ...chat(user('2+2'), reply('4')) }, { text: 'a fox' }];
const LINES = RECORDS.map((record) => JSON.stringify(record));

describe('JSON Lines', () => {
  const text = `\uFEFF${LINES.join('\r\n\r\n')}\n`;

  test.each([
    ['a string', text],
    ['a Blob', new Blob([text])],
    ['lines that end in a carriage return', LINES.join('\r')],
    ['a JSON array', `\uFEFF${JSON.stringify(RECORDS, undefined, 2)}`],
    ['UTF-16', Buffer.from(text, 'utf16le')],
  ])('readJsonl reads %s', async (_, file) => {
    expect(await readJsonl(file)).toEqual(RECORDS);
  });

  test('readJsonl names the line that is no record', async () => {
    await expect(readJsonl(`${LINES[0]}\n\n[1]`)).rejects.toMatchObject(refusal('BAD_FILE', 'Line 3'));
    await expect(readJsonl(`[\n${LINES[0]},\n]`)).rejects.toMatchObject(refusal('BAD_FILE', 'array in the file'));
    await expect(readJsonl(7)).rejects.toMatchObject(refusal('INVALID_ARGUMENT', 'readJsonl takes'));
  });

  test('the text of a file is its records, and other text is prose', async () => {
    const expected = await lossOf(writer, [...RECORDS.slice(0, 2), 'a fox']);
    expect(await lossOf(writer, text)).toBe(expected);
    expect(await lossOf(writer, JSON.stringify(RECORDS, undefined, 2))).toBe(expected);
    expect(await lossOf(writer, [text])).not.toBe(expected);
    expect(await lossOf(writer, `{ a brace }\nand then\n${LINES[0]}\n`)).toBeGreaterThan(0);
  });

  test('fit learns the same from it as from the records', async () => {
    const [fromText, fromRecords] = [await open(), await open()];
    await fromText.fit(text, { maxSteps: 3 });
    await fromRecords.fit(RECORDS, { maxSteps: 3 });
    expect(await fromText.model.getWeights()).toEqual(await fromRecords.model.getWeights());
    await Promise.all([fromText.dispose(), fromRecords.dispose()]);
  });

  test.each([
    ['a damaged first line', [LINES[0].slice(0, -3), LINES[1]], 'BAD_FILE', 'Line 1 of data'],
    ['a JSON array with a comma too many', ['[', `${LINES[0]},`, ']'], 'BAD_FILE', 'array in data is damaged'],
    ['records of another kind', ['{"left": "a", "right": "b"}'], 'INVALID_ARGUMENT', 'data[line 1] must be'],
  ])('%s is refused, and not learned as prose', async (_, lines, code, message) => {
    await expect(writer.fit(lines.join('\n'))).rejects.toMatchObject(refusal(code, message));
  });
});

describe('fields', () => {
  test('a reply of weight 0 is only context', async () => {
    const [bad, good] = [
      [user('a'), reply('no')],
      [user('b'), reply('yes', { weight: 1 })],
    ];
    // Each reply has a token for each letter, and one that ends it.
    const both = 7 * (await lossOf(writer, [chat(...bad, ...good)]));
    const first = 3 * (await lossOf(writer, [chat(...bad)]));
    const muted = [user('a'), reply('no', { weight: 0 })];
    expect(await lossOf(writer, [chat(...muted, ...good), chat(...muted)])).toBeCloseTo((both - first) / 4, 4);
    await expect(writer.fit([chat(...muted)])).rejects.toThrow('a reply whose weight is not 0');
  });

  const call = (given) => ({
    tool_calls: [{ id: '1', type: 'function', function: { name: 'add', arguments: given } }],
  });

  test.each([[{ a: 1 }], ['{"a":1}']])(
    'a call with the arguments %j is learned as the template writes it',
    async (given) => {
      const answer = { role: 'tool', tool_call_id: '1', name: 'add', content: '2' };
      const spelled = chat(user('go'), reply('add{"a": 1}'), { role: 'tool', content: '2' }, reply('two'));
      const called = chat(user('go'), reply(null, call(given)), answer, reply('two', { tool_calls: null }));
      expect(await lossOf(caller, [called])).toBe(await lossOf(caller, [spelled]));
    },
  );

  test('tools are part of the prompt, in training and in generate', async () => {
    const tools = [{ name: 'add' }];
    expect(await lossOf(caller, [{ ...RECORDS[0], tools }])).not.toBe(await lossOf(caller, [RECORDS[0]]));
    const options = { temperature: 0, maxNewTokens: 8 };
    const spelled = await caller.generate('[{"name": "add"}]<turn>u:go<end><turn>a:', options);
    expect(await caller.generate([user('go')], { ...options, tools })).toBe(spelled);
  });

  test.each([
    ['data[0].messages[1].tool_calls', chat(user('a'), reply(null, call({})))],
    ['data[0].messages[1].reasoning_content', chat(user('a'), reply('b', { reasoning_content: 'hm' }))],
    ['data[0].messages[1].train', chat(user('a'), reply('b', { train: false }))],
    ['data[0].messages[0].name', chat(user('a', { name: 'Ann' }), reply('b'))],
    ['data[0].tools', { ...RECORDS[0], tools: [{ name: 'add' }] }],
    ['data[0].system', { ...RECORDS[0], system: 'Be brief.' }],
    ['data[0].weight', { ...RECORDS[0], weight: 0 }],
    ['data[0].label', { ...RECORDS[0], label: false }],
  ])('%s is refused by name where it would be passed over', async (field, record) => {
    await expect(writer.fit([record])).rejects.toMatchObject(refusal('UNSUPPORTED', field));
  });

  test('so are a weight between 0 and 1, and such a field in a prompt', async () => {
    await expect(writer.fit([chat(user('a'), reply('b', { weight: 0.5 }))])).rejects.toThrow('messages[1].weight');
    await expect(writer.generate([reply(null, call({})), user('a')])).rejects.toThrow('messages[0].tool_calls');
  });
});

test('a conversation beyond the context is learned to its end', async () => {
  const question = 'q'.repeat(CONTEXT + 10);
  const ids = [TURN_ID, ...idsOf(`u:${question}`), END_ID, 10, TURN_ID, ...idsOf('a:ok'), END_ID].slice(CONTEXT / 2);
  const { data, shape } = await writer.model.predict([ids.slice(0, -1)]);
  const losses = [-3, -2, -1].map((place) => {
    const row = data.subarray((shape[1] + place) * shape[2]).subarray(0, shape[2]);
    return Math.log(row.reduce((sum, logit) => sum + Math.exp(logit), 0)) - row[ids.at(place)];
  });
  const expected = losses.reduce((sum, loss) => sum + loss) / 3;
  expect(await lossOf(writer, [chat(user(question), reply('ok'))])).toBeCloseTo(expected, 4);
});

test.each([
  ['4 conversations', 4, RECORDS[0], 100],
  ['40 conversations', 40, RECORDS[0], 300],
  ['700 conversations', 700, RECORDS[0], 350],
  ['4 documents', 4, 'a fox', 30],
])('a default fit on %s has steps to suit', async (_, length, record, expected) => {
  const task = await open();
  let planned;
  const onStep = ({ totalSteps }) => ((planned = totalSteps), task.model.stop());
  await task.fit(Array(length).fill(record), { onStep });
  await task.dispose();
  expect(planned).toBe(expected);
});
