// The workloads' networks for libraries that have only arrays, written once over `ops`, which each of them supplies.
//
// Weights are random, since speed does not depend on them. There is no dropout, and batch norm keeps no running
// statistics, so these do a little less than wasmtrain does.

const uniform = (limit) => () => limit * (2 * Math.random() - 1);
const fanIn = (inputs) => uniform(1 / Math.sqrt(inputs));
const chain = (layers) => (x) => layers.reduce((value, layer) => layer(value), x);
const repeat = (count, make) => chain(Array.from({ length: count }, make));
const sizeOf = (shape) => shape.reduce((size, each) => size * each);

/** Each method makes a layer, and adds what it trains to `weights`. A library may swap a weight's `value` to trace. */
class Layers {
  weights = [];
  isFrozen = false;

  constructor(ops) {
    this.ops = ops;
  }

  constant(shape, valueAt) {
    const data = new Float32Array(sizeOf(shape));
    for (let index = 0; index < data.length; index++) data[index] = valueAt(index);
    return this.ops.array(data, shape);
  }

  weight(shape, valueAt, isTrainable = !this.isFrozen) {
    const weight = { value: this.constant(shape, valueAt), isTrainable };
    this.weights.push(weight);
    return weight;
  }

  dense(inputs, units, { useBias = true, activation, initial = fanIn(inputs), isTrainable } = {}) {
    const matrix = this.weight([inputs, units], initial, isTrainable);
    const bias = useBias ? this.weight([units], () => 0) : {};
    return (x) => this.ops.dense(x, matrix.value, bias.value, activation);
  }

  #channelShape(channels) {
    return this.ops.isChannelsFirst ? [channels, 1, 1] : [channels];
  }

  get #sides() {
    return this.ops.isChannelsFirst ? [2, 3] : [1, 2];
  }

  conv(inputs, filters, size, stride = 1) {
    const shape = this.ops.isChannelsFirst ? [filters, inputs, size, size] : [size, size, inputs, filters];
    const kernel = this.weight(shape, fanIn(inputs * size * size));
    return (x) => this.ops.conv(x, kernel.value, stride, size >> 1);
  }

  channelBias(channels) {
    const bias = this.weight(this.#channelShape(channels), () => 0);
    return (x) => this.ops.add(x, bias.value);
  }

  #norm(shape, axes, isCentred) {
    const { add, sub, mul, mean, rsqrt } = this.ops;
    const scale = this.weight(shape, () => 1);
    const shift = isCentred && this.weight(shape, () => 0);
    return (x) => {
      const centred = isCentred ? sub(x, mean(x, axes)) : x;
      const scaled = mul(mul(centred, rsqrt(add(mean(mul(centred, centred), axes), 1e-5))), scale.value);
      return isCentred ? add(scaled, shift.value) : scaled;
    };
  }

  batchNorm = (channels) => this.#norm(this.#channelShape(channels), [0, ...this.#sides], true);
  layerNorm = (width) => this.#norm([width], [1], true);
  rmsNorm = (width) => this.#norm([width], [1], false);
  globalAverage = (x) => this.flatten(this.ops.mean(x, this.#sides));
  flatten = (x) => this.ops.reshape(x, [x.shape[0], -1]);

  residual(...layers) {
    const branch = chain(layers);
    return (x) => this.ops.add(x, branch(x));
  }

  /** Gives a row for each token of the batch, which is the form that all later layers take. */
  tokensAndPositions(words, { length, width }) {
    const { add, embed, reshape } = this.ops;
    const table = this.weight([words, width], uniform(0.035));
    const positions = this.weight([length, width], uniform(0.035));
    return (ids) => reshape(add(embed(table.value, ids), positions.value), [-1, width]);
  }

  attention({ length, width, heads }, isCausal, projections, rotate = (x) => x) {
    const { attend, reshape } = this.ops;
    const [query, key, value, output] = projections ?? [0, 1, 2, 3].map(() => this.dense(width, width));
    const byHead = (x) => reshape(x, [x.shape[0] / length, length, -1, width / heads]);
    return (x) => {
      const mixed = attend(rotate(byHead(query(x))), rotate(byHead(key(x))), byHead(value(x)), isCausal);
      return output(reshape(mixed, [-1, width]));
    };
  }

  rotary(length, size) {
    const { add, mul, swapHalves } = this.ops;
    const half = size / 2;
    const angle = (index) => Math.floor(index / size) * 1e5 ** (-(index % half) / half);
    const cosines = this.constant([length, 1, size], (index) => Math.cos(angle(index)));
    const sines = this.constant([length, 1, size], (index) => Math.sin(angle(index)) * (index % size < half ? -1 : 1));
    return (x) => add(mul(x, cosines), mul(swapHalves(x), sines));
  }
}

function mlp(layers, { inputs, hidden, classes }) {
  const body = hidden.map((units, index) => layers.dense(hidden[index - 1] ?? inputs, units, { activation: 'relu' }));
  return [...body, layers.dense(hidden.at(-1), classes)];
}

function cnn(layers, { side, filters, hidden, classes }) {
  const { mul, relu, maxPool } = layers.ops;
  const stage = (count, index) => [
    layers.conv(filters[index - 1] ?? 1, count, 3),
    layers.channelBias(count),
    relu,
    (x) => maxPool(x, 2, 0),
  ];
  return [
    (x) => mul(x, 1 / 255),
    ...filters.flatMap(stage),
    layers.flatten,
    layers.dense((side >> 2) ** 2 * filters[1], hidden, { activation: 'relu' }),
    layers.dense(hidden, classes),
  ];
}

function resnet18(layers, { classes }) {
  const { add, relu, maxPool } = layers.ops;
  const convNorm = (inputs, filters, ...more) =>
    chain([layers.conv(inputs, filters, ...more), layers.batchNorm(filters)]);
  function block(inputs, filters) {
    const stride = filters / inputs;
    const branch = chain([convNorm(inputs, filters, 3, stride), relu, convNorm(filters, filters, 3)]);
    const shortcut = stride > 1 ? convNorm(inputs, filters, 1, stride) : (x) => x;
    return (x) => relu(add(branch(x), shortcut(x)));
  }
  const widths = [64, 64, 128, 128, 256, 256, 512, 512];
  return [
    convNorm(3, 64, 7, 2),
    (x) => maxPool(relu(x), 3, 1),
    ...widths.map((width, index) => block(widths[index - 1] ?? 64, width)),
    layers.globalAverage,
    layers.dense(512, classes),
  ];
}

const feedForward = (layers, width, gelu) => [layers.dense(width, 4 * width), gelu, layers.dense(4 * width, width)];

function gpt(layers, sizes) {
  const { depth, width, classes } = sizes;
  const block = () =>
    chain([
      layers.residual(layers.layerNorm(width), layers.attention(sizes, true)),
      layers.residual(layers.layerNorm(width), ...feedForward(layers, width, layers.ops.geluTanh)),
    ]);
  const embed = layers.tokensAndPositions(classes, sizes);
  return [embed, repeat(depth, block), layers.layerNorm(width), layers.dense(width, classes)];
}

function bert(layers, sizes) {
  const { length, depth, width, words, classes } = sizes;
  const { gelu, mean, reshape } = layers.ops;
  const block = () =>
    chain([
      layers.residual(layers.attention(sizes, false)),
      layers.layerNorm(width),
      layers.residual(...feedForward(layers, width, gelu)),
      layers.layerNorm(width),
    ]);
  const pool = (x) => layers.flatten(mean(reshape(x, [-1, length, width]), [1]));
  const embed = layers.tokensAndPositions(words, sizes);
  return [embed, layers.layerNorm(width), repeat(depth, block), pool, layers.dense(width, classes)];
}

function llamaLora(layers, sizes) {
  const { length, depth, width, heads, keyWidth, innerWidth, classes, rank } = sizes;
  const { add, mul, silu, embed, reshape } = layers.ops;
  layers.isFrozen = true;
  const project = (inputs, units, more) => layers.dense(inputs, units, { useBias: false, ...more });
  function adapted(units) {
    const base = project(width, units);
    const down = project(width, rank, { isTrainable: true });
    const up = project(rank, units, { isTrainable: true, initial: () => 0 });
    return (x) => add(base(x), up(mul(down(x), 2)));
  }
  const rotate = layers.rotary(length, width / heads);
  function block() {
    const projections = [adapted(width), project(width, keyWidth), adapted(keyWidth), project(width, width)];
    const gate = project(width, innerWidth);
    const up = project(width, innerWidth);
    return chain([
      layers.residual(layers.rmsNorm(width), layers.attention(sizes, true, projections, rotate)),
      layers.residual(layers.rmsNorm(width), (x) => mul(silu(gate(x)), up(x)), project(innerWidth, width)),
    ]);
  }
  const table = layers.weight([classes, width], uniform(0.035));
  const tokens = (ids) => reshape(embed(table.value, ids), [-1, width]);
  return [tokens, repeat(depth, block), layers.rmsNorm(width), project(width, classes)];
}

const FAMILIES = { mlp, cnn, gpt, timm: resnet18, bert, llamaLora };

/** Gives the `weights`, and `logits`, which makes a row for each target. */
export function buildNetwork(ops, { family, sizes }) {
  const layers = new Layers(ops);
  const logits = chain(FAMILIES[family](layers, sizes));
  return { weights: layers.weights, logits };
}
