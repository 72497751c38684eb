import { engineInfo, layers, loadModel, sequential } from 'wasmtrain';

async function learnExclusiveOr() {
  const data = { x: Float32Array.of(0, 0, 0, 1, 1, 0, 1, 1), y: [0, 1, 1, 0] };
  const stack = [layers.dense({ units: 8, activation: 'tanh' }), layers.dense({ units: 2 })];
  const model = await sequential({ shape: [2] }, stack, { seed: 1 });
  const options = { loss: 'crossEntropy', epochs: 100, optimizer: { learningRate: 0.05 }, checkpoint: { name: 'xor' } };
  const { steps } = await model.fit(data, options);
  const copy = await loadModel(await model.save());
  const { accuracy } = await copy.evaluate(data, { loss: 'crossEntropy' });
  return { steps, accuracy, build: (await engineInfo()).build };
}

learnExclusiveOr()
  .catch((error) => ({ error: String(error) }))
  .then((result) => (document.querySelector('output').textContent = JSON.stringify(result)));
