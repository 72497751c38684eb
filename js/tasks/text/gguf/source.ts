// A GGUF file in the place of a model's folder. It is shown as the folder that Transformers would have.

import { ignore } from '../../../base/async.js';
import { classOf, encodeText, isAddress, sourceOf, type ByteSource } from '../../../base/bytes.js';
import { blamingFile, describe, quoteAll, WasmTrainError } from '../../../base/errors.js';
import type { Transfer } from '../../../base/progress.js';
import { ModelConfig } from '../../../families/config.js';
import type { Config } from '../../../families/family.js';
import { graphOf, type GeneratorFamily } from '../../../families/generators/family.js';
import { ROTARY_FACTORS } from '../../../families/generators/gguf/traits.js';
import { FAMILIES } from '../../../families/generators/index.js';
import { Slices } from '../../../formats/csv/slices.js';
import { tensorSource } from '../../../formats/gguf/arrangement.js';
import { readGgufTokenizer } from '../../../formats/gguf/read-tokenizer.js';
import { checkGgufSize, openGguf, type Gguf } from '../../../formats/gguf/reader.js';
import type { PretrainedWeights } from '../../../formats/pretrained-weights.js';
import { checkShape, type StoredWeight } from '../../../formats/stored-weights.js';
import { weightsOf } from '../../../graph/spec.js';
import { host } from '../../../host.js';
import type { Folder } from '../../../hub/folders.js';
import { FOLDER_MARK, locate, type Place } from '../../../hub/place.js';
import { Repository } from '../../../hub/repository.js';
import { download } from '../../../hub/sources.js';
import type { ModelFinder } from '../../base.js';

const IN_FOLDER = /^(?:([^?#]*)\/)?([^/?#]+\.gguf)(?:\?download=true)?$/i;
/** A signed address or a Blob's says nothing of the next one's content, so it is not cached. */
const PASSING = /^blob:|\.gguf[?#]/i;
const MOST_ROTARY_BYTES = 1 << 16;

const unsupported = ({ source }: Gguf, why: string) => new WasmTrainError('UNSUPPORTED', `${source.name} ${why}.`);

function heldPlace(held: ByteSource): Place {
  return { source: held.name, isOnHub: false, isOnDisk: true, root: '', revision: '', mark: held.name, held };
}

/** Refuses a file that is too large as soon as its download says so. */
function watchingSize(name: string, report: Transfer['onProgress']): Transfer['onProgress'] {
  return (progress) => {
    checkGgufSize(name, progress.total);
    return report?.(progress);
  };
}

const locateModel: ModelFinder['locate'] = async (given, options) => {
  const held = isAddress(given)
    ? await host().openLocal(given).catch(ignore)
    : sourceOf(given, classOf(given) === 'File' ? (given as File).name : 'model.gguf');
  if (held) return heldPlace(held);
  const source = isAddress(given) ? String(given) : '';
  const inFolder = IN_FOLDER.exec(source);
  if (inFolder) {
    const [, folder = '.', name] = inFolder;
    // A folder of one word would pass for a hub id.
    return { ...(await locate(/^\w[^/]*$/.test(folder) ? `./${folder}` : folder, options, name)), source };
  }
  if (!PASSING.test(source)) return locate(given, options, options.file);
  const name = source.replace(/[?#].*/, '');
  const blob = await download(source, { ...options, onProgress: watchingSize(name, options.onProgress) });
  return heldPlace(sourceOf(blob, name));
};

function familyIn(file: Gguf): GeneratorFamily {
  const { metadata } = file;
  if (Number(metadata.get('split.count')) > 1) {
    throw unsupported(file, 'is one part of a split model. Join the parts with llama-gguf-split --merge');
  }
  if (metadata.get('general.type') === 'adapter') throw unsupported(file, 'is an adapter, and not a whole model');
  const architecture = metadata.get('general.architecture');
  const family = FAMILIES.find(({ gguf }) => gguf.architecture === architecture);
  if (family) return family;
  const known = quoteAll(FAMILIES.map(({ gguf }) => gguf.architecture));
  throw unsupported(file, `has the architecture ${describe(architecture)}. Choose one of these: ${known}`);
}

async function configIn(file: Gguf, { gguf }: GeneratorFamily): Promise<Config> {
  const { source, metadata, tensors } = file;
  const prefix = `${gguf.architecture}.`;
  const own = [...metadata].flatMap(([key, value]) =>
    key.startsWith(prefix) ? [[key.slice(prefix.length), value]] : [],
  );
  const factors = tensors.get(ROTARY_FACTORS);
  if (factors && (factors.dtype !== 'float32' || gguf.architecture !== 'llama')) {
    throw unsupported(file, `has "${ROTARY_FACTORS}", which is not Llama 3's`);
  }
  const bytes = factors && (await source.read(factors.offset, Math.min(factors.byteLength, MOST_ROTARY_BYTES)));
  const settings = new ModelConfig(Object.fromEntries(own) as Config);
  return gguf.read({ settings, tensors, rotaryFactors: bytes && new Float32Array(bytes.buffer) });
}

/** A tensor that the model has no place for would change what it computes. */
function weightsIn(file: Gguf, family: GeneratorFamily, config: ModelConfig): PretrainedWeights {
  const { source, tensors } = file;
  const inFile = family.gguf.tensors(config);
  const needed = new Set(weightsOf(graphOf(family, config).spec).map(({ name }) => inFile(name).name));
  const stray = [...tensors.keys()].find((name) => !needed.has(name) && name !== ROTARY_FACTORS);
  if (stray !== undefined)
    throw unsupported(file, `has the tensor ${describe(stray)}, for which the model has no place`);

  function find(weight: string, shape?: number[]): StoredWeight {
    const { name, ...arrangement } = inFile(weight);
    const { isTransposed, pairedRows = 1, shift } = arrangement;
    const tensor = tensors.get(name);
    if (!tensor)
      throw new WasmTrainError('BAD_FILE', `${source.name} lacks the tensor "${name}", which the model needs.`);
    const turned = (sizes: number[]): number[] => (isTransposed ? [...sizes].reverse() : sizes);
    checkShape(source.name, name, tensor.shape, shape ? turned(shape) : tensor.shape);
    if ((shift && tensor.dtype !== 'float32') || tensor.shape[0] % pairedRows !== 0) {
      throw unsupported(file, `has "${name}" as ${tensor.dtype}, which it cannot be`);
    }
    const keptAs = isTransposed || tensor.dtype === 'float32' ? undefined : tensor.dtype;
    const own = tensorSource(source, tensor, arrangement);
    return { ...tensor, source: own, offset: 0, shape: turned(tensor.shape), keptAs, isTransposed };
  }
  return { has: (weight) => tensors.has(inFile(weight).name), find };
}

async function asFolder(file: Gguf, { place, folder, signal }: Repository): Promise<Repository> {
  const family = familyIn(file);
  const config = await configIn(file, family);
  const weights = weightsIn(file, family, new ModelConfig(config));
  const tokenizer = await readGgufTokenizer(file, config.vocab_size as number, new Slices(signal));
  const ids = { bos_token_id: tokenizer.startId, eos_token_id: tokenizer.endIds };
  const contents = new Map<string, object>([
    [FOLDER_MARK, { ...config, ...ids }],
    ['generation_config.json', ids],
    ['tokenizer.json', tokenizer.description],
    ['tokenizer_config.json', tokenizer.config],
  ]);
  const open = (name: string) =>
    Promise.resolve(contents.has(name) ? sourceOf(encodeText(JSON.stringify(contents.get(name))), name) : undefined);
  const shown: Folder = {
    open,
    commit: folder.commit,
    // A download learns it only once it has been kept.
    get revision() {
      return folder.revision;
    },
  };
  return new Repository(place, shown, signal, weights);
}

const openModel: ModelFinder['open'] = async (repository, onProgress) => {
  const { place, signal } = repository;
  if (place.mark === FOLDER_MARK && !place.held) return repository;
  const source = await repository.file(place.mark, () => Promise.resolve(), watchingSize(place.mark, onProgress));
  const file = await openGguf(source, signal);
  return blamingFile(source.name, () => asFolder(file, repository));
};

export const FOLDER_OR_GGUF: ModelFinder = { locate: locateModel, open: openModel };
