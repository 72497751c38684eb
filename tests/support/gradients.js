/** The loss of one sequence, and the gradients of the weights `names`, which this changes for good. */
export async function tokenGradients(model, ids, names) {
  await model.setTrainable(names);
  // At so large a rate nothing of the weight is left beside the step.
  const optimizer = { type: 'sgd', learningRate: 2 ** 40 };
  const data = { x: [ids.slice(0, -1)], y: [ids.slice(1)] };
  const { loss } = await model.trainStep(data, { loss: 'crossEntropy', optimizer });
  const weights = await model.getWeights();
  const gradientOf = ({ data, shape }) => ({ data: data.map((value) => -value / optimizer.learningRate), shape });
  return { loss, gradients: Object.fromEntries(names.map((name) => [name, gradientOf(weights[name])])) };
}
