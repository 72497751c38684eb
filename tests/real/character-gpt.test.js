import { createModel, input, layers, ops } from 'wasmtrain';
import { shakespeare } from '../support/language-models.js';
import { seeded } from '../support/numbers.js';
import { runPython } from '../support/python.js';

const [LENGTH, WIDTH, STEPS] = [32, 48, 200];
const SETTINGS = { heads: 4, blocks: 2, batchSize: 16, learningRate: 3e-3 };

function characterGpt(characters) {
  const embeddingsInitializer = { type: 'normal', stddev: 0.02 };
  const ids = input({ shape: [LENGTH] });
  const embedding = layers.embedding({ name: 'tokens', inputDim: characters, outputDim: WIDTH, embeddingsInitializer });
  let x = layers.positionEmbedding({ name: 'positions', maxLength: LENGTH, embeddingsInitializer })(embedding(ids));
  for (let block = 0; block < SETTINGS.blocks; block++) {
    const dense = (name, units) => layers.dense({ name: `${block}.${name}`, units });
    const heads = { numHeads: SETTINGS.heads, keyDim: WIDTH / SETTINGS.heads, causal: true };
    const attention = layers.multiHeadAttention({ name: `${block}.attention`, ...heads });
    x = ops.add(x, attention(layers.layerNorm({ name: `${block}.norm1` })(x)));
    const normed = layers.layerNorm({ name: `${block}.norm2` })(x);
    x = ops.add(
      x,
      dense('down', WIDTH)(layers.swiglu()(dense('gate', 2 * WIDTH)(normed), dense('up', 2 * WIDTH)(normed))),
    );
  }
  const outputs = layers.tiedDense({ embedding })(layers.layerNorm({ name: 'norm' })(x));
  return createModel({ inputs: ids, outputs }, { seed: 1 });
}

test("a character GPT of public layers learns Shakespeare along PyTorch's loss curve", async () => {
  const text = shakespeare().train;
  const alphabet = [...new Set(text)].sort();
  const random = seeded(1);
  const starts = Array.from({ length: STEPS * SETTINGS.batchSize }, () =>
    Math.floor(random() * (text.length - LENGTH - 1)),
  );
  const windows = (shift) => ({
    data: Int32Array.from(starts.map((start) => text.substr(start + shift, LENGTH)).join(''), (each) =>
      alphabet.indexOf(each),
    ),
    shape: [starts.length, LENGTH],
  });
  const data = { x: windows(0), y: windows(1) };

  const model = await characterGpt(alphabet.length);
  const losses = [];
  try {
    const weights = await model.getWeights();
    const expected = await runPython(new URL('character_gpt.py', import.meta.url), { ...SETTINGS, ...data, weights });
    await model.fit(data, {
      loss: 'crossEntropy',
      optimizer: { type: 'adamw', learningRate: SETTINGS.learningRate },
      batchSize: SETTINGS.batchSize,
      shuffle: false,
      onStep: ({ loss }) => losses.push(loss),
    });
    expect(losses).toHaveLength(STEPS);
    expect(Math.max(...losses.map((loss, step) => Math.abs(loss - expected[step])))).toBeLessThan(1e-3);
    expect(losses.at(-1)).toBeLessThan(2.5);
  } finally {
    await model.dispose();
  }
});
