// A generator, or its adapter, as a GGUF file.

import { bytesOf, joinBytes } from '../../../base/bytes.js';
import { bytesPerValue, volume, type WeightType } from '../../../base/shape.js';
import { ModelConfig } from '../../../families/config.js';
import { ROTARY_FACTORS } from '../../../families/generators/gguf/traits.js';
import { familyOf } from '../../../families/generators/index.js';
import { rearranged, type Arrangement } from '../../../formats/gguf/arrangement.js';
import type { TensorInfo } from '../../../formats/gguf/layout.js';
import { fileTypeOf, isMatrix, mixer, type Mix } from '../../../formats/gguf/mixes.js';
import { tokenizerMetadata } from '../../../formats/gguf/write-tokenizer.js';
import { GgufWriter, prefixed } from '../../../formats/gguf/writer.js';
import { blockLength, suitsRows } from '../../../formats/weight-types.js';
import { adapterWeights, type Adapter } from '../../../graph/lora.js';
import { readWeights } from '../../../model/files/read-weights.js';
import type { WeightRequest } from '../../../protocol/commands.js';
import { baseFor, baseWeightsOf, CONFIG, mergesIn } from '../../adapters.js';
import type { TaskState } from '../../state.js';
import type { Completer } from '../completion.js';

export interface Exporting {
  signal: AbortSignal;
  onProgress?: (progress: { phase: string; done: number; total: number }) => unknown;
}

interface Planned extends TensorInfo {
  request: WeightRequest;
  arrangement: Arrangement;
}

const QUANTIZATION_VERSION = 2;

function traitsOf(state: TaskState, caller: string) {
  const { configs, source, types = {} } = baseFor(state, caller);
  const config = new ModelConfig(configs[CONFIG]);
  const { gguf } = familyOf(configs[CONFIG], source);
  return {
    gguf,
    config,
    inFile: gguf.tensors(config),
    baseTypes: types,
    title: source.replace(/^.*[/\\]|\.gguf$/gi, ''),
  };
}

/** Only a tensor that is rearranged is ever held whole. */
async function writeTensors({ session }: TaskState, writer: GgufWriter, tensors: Planned[], options: Exporting) {
  const total = tensors.reduce((sum, { shape }) => sum + volume(shape), 0);
  let done = 0;
  const held: Uint8Array[] = [];
  function take(index: number, first: number, bytes: Uint8Array<ArrayBuffer>): void {
    const { dtype, shape, arrangement } = tensors[index];
    const count = bytes.length / bytesPerValue(dtype);
    if (arrangement.pairedRows || arrangement.shift) held.push(bytes);
    else writer.write(bytes);
    if (first + count === volume(shape)) {
      if (held.length > 0) writer.write(rearranged(joinBytes(held.splice(0)), shape[0], arrangement, true));
      writer.align();
    }
    options.onProgress?.({ phase: 'export', done: (done += count), total });
  }
  const requests = tensors.map(({ request }) => request);
  await readWeights(session.engine, requests, take, options.signal);
}

/** Whether values of the first type are among those of the second, so that rounding would undo a small change. */
const liesOnGrid = (type: WeightType | undefined, grid: WeightType): boolean =>
  type === grid || (type === 'q4_0' && grid === 'q5_0');

async function planModel(state: TaskState, mix: Mix | undefined): Promise<Planned[]> {
  const { inFile, baseTypes } = traitsOf(state, 'exportGguf');
  const merges = mergesIn(state);
  const names = new Set(baseWeightsOf(state));
  const weights = (await state.session.engine.call('listWeights', [])).filter(({ name }) => names.has(name));
  const mixed =
    mix &&
    mixer(
      mix,
      weights.map((weight) => inFile(weight.name).name),
    );
  return weights.map(({ name: weight, shape: ownShape, dtype: held = 'float32' }) => {
    const { name, ...arrangement } = inFile(weight);
    const { isTransposed } = arrangement;
    const shape = isTransposed ? [...ownShape].reverse() : ownShape;
    const own = baseTypes[weight] ?? held;
    const dtype = mixed ? mixed(name, shape) : isMatrix(name, shape) && suitsRows(own, shape) ? own : 'float32';
    const merge = merges.find((each) => each.weight === weight);
    const crossesBlocks = isTransposed && blockLength(own) > 1;
    const dithers = (merge !== undefined || held !== own) && liesOnGrid(own, dtype) && !crossesBlocks;
    return { name, shape, dtype, arrangement, request: { name: weight, dtype, merge, isTransposed, dithers } };
  });
}

/** The caller has the turn. */
export async function exportModel(state: TaskState, completer: Completer, mix: Mix | undefined, options: Exporting) {
  const { gguf, config, title } = traitsOf(state, 'exportGguf');
  const { settings, rotaryFactors } = gguf.write(config);
  const tensors = await planModel(state, mix);
  const { info } = completer.tokenizer;
  const facts = {
    ...info,
    specialIds: { ...info.specialIds, bos: info.specialIds.bos ?? completer.settings.startId },
    endIds: completer.settings.endIds,
    addsStart: info.addedLength > info.closingLength,
    addsEnd: info.closingLength > 0,
  };
  const words = state.session.network.outputShapes[0][1];
  const metadata = {
    'general.architecture': gguf.architecture,
    'general.type': 'model',
    'general.name': title,
    'general.file_type': fileTypeOf(tensors.map(({ dtype }) => dtype)),
    'general.quantization_version': QUANTIZATION_VERSION,
    ...prefixed(gguf.architecture, settings),
    ...tokenizerMetadata((await completer.tokenizer.describe(options.signal)).file, facts, words),
  };
  const extra: TensorInfo[] = rotaryFactors
    ? [{ name: ROTARY_FACTORS, dtype: 'float32', shape: [rotaryFactors.length] }]
    : [];
  const writer = new GgufWriter(metadata, [...tensors, ...extra]);
  await writeTensors(state, writer, tensors, options);
  if (rotaryFactors) writer.write(bytesOf(rotaryFactors).slice());
  writer.align();
  return writer.blob;
}

/** B makes a layer's rows, and so is arranged as they are. The caller has the turn. */
export async function exportGgufAdapter(state: TaskState, { modules, alpha }: Adapter, signal: AbortSignal) {
  const { gguf, inFile } = traitsOf(state, 'exportAdapter');
  const tensors = modules.flatMap((module) => {
    const { name, pairedRows } = inFile(`${module}.weight`);
    return adapterWeights(module).map((weight, index): Planned => ({
      name: `${name}.lora_${'ab'[index]}`,
      dtype: 'float32',
      shape: state.session.network.weightShapes.get(weight) as number[],
      arrangement: index === 1 ? { pairedRows } : {},
      request: { name: weight, dtype: 'float32' },
    }));
  });
  const general = prefixed('general', { architecture: gguf.architecture, type: 'adapter' });
  const writer = new GgufWriter(
    { ...general, 'adapter.type': 'lora', 'adapter.lora.alpha': { float: alpha } },
    tensors,
  );
  await writeTensors(state, writer, tensors, { signal });
  return new Map([['adapter.gguf', new Uint8Array(await writer.blob.arrayBuffer())]]);
}
