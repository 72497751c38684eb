import { quoteAll, WasmTrainError } from '../../base/errors.js';
import type { ImportedModel, ModelFormat, SourceFile } from '../model-format.js';
import { decodeBin, encodeBin, type Bin } from './bin.js';
import { listLayers, readIni } from './layer-list.js';
import { buildNetwork, type Port, type Network } from './network.js';
import { readSettings, type Settings } from './settings.js';

export interface NntrainerModel extends Required<
  Pick<ImportedModel, 'inputs' | 'outputs' | 'weights' | 'training' | 'encode'>
> {
  network: Network;
}

/** Weights that were handed over by name are never passed over, whatever `save_path` says. */
async function findBin(ini: SourceFile, { savePath, section }: Settings): Promise<SourceFile | undefined> {
  const named = savePath === undefined ? undefined : await ini.open(savePath);
  const others = ini.given.filter((name) => /\.bin$/i.test(name));
  if (named || others.length === 0) return named;
  if (others.length === 1) return ini.open(others[0]);
  throw section.error(`save_path names none of ${quoteAll(others)}. Give only one of them`, 'save_path');
}

async function readBin(ini: SourceFile, settings: Settings, { weights }: Network): Promise<Bin> {
  const file = await findBin(ini, settings);
  if (!file) return { weights: {}, counters: new Uint8Array() };
  return decodeBin(await file.read(), weights, (cause) => settings.section.error(`${file.name} ${cause}`, 'save_path'));
}

function byName<T extends Port, V>(ports: T[], valueOf: (end: T) => V): Record<string, V> {
  return Object.fromEntries(ports.map((end) => [end.name, valueOf(end)]));
}

function lossesOf({ outputs }: Network): ImportedModel['training'] {
  const measured = outputs.filter(({ loss }) => loss);
  if (measured.length === 0) return {};
  return {
    loss: byName(measured, ({ loss = 'mse' }) => loss),
    lossWeights: byName(measured, ({ lossWeight = 1 }) => lossWeight),
  };
}

async function read(file: SourceFile): Promise<NntrainerModel> {
  const ini = await readIni(file);
  const model = ini.sections.get('model');
  if (!model)
    throw new WasmTrainError('BAD_FILE', `${file.name} has no [Model] section, which NNTrainer's files need.`);
  const settings = readSettings(model, ini.sections);
  const layers = await listLayers(ini);
  if (layers.length === 0) throw model.error('the file has no layers');
  const network = buildNetwork(layers, settings);
  const { weights, counters } = await readBin(file, settings, network);
  return {
    network,
    inputs: byName(network.inputs, ({ tensor }) => tensor),
    outputs: byName(network.outputs, ({ tensor }) => tensor),
    weights,
    training: { ...settings.training, ...lossesOf(network) },
    encode: (current) => encodeBin({ weights: current, counters }, network.weights),
  };
}

/** The heading [Model] is ASCII, so it shows among the bytes whatever the file's encoding. */
function recognizes(name: string, start: Uint8Array): boolean {
  const ascii = String.fromCharCode(...start.filter((byte) => byte > 0 && byte < 0x80));
  return /\.ini$/i.test(name) || /^[^\S\r\n]*\[\s*model\s*\]/im.test(ascii);
}

export const NNTRAINER_FORMAT: ModelFormat = { name: 'nntrainer', recognizes, read };
