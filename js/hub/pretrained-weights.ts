import { hasCode, WasmTrainError } from '../base/errors.js';
import { isRecord } from '../base/options.js';
import { openSafetensors, type Safetensors } from '../formats/safetensors.js';
import type { Transfer } from '../formats/sources.js';
import { findWeight, type StoredWeight } from '../model/stored-weights.js';
import type { Repository } from './repository.js';

const WHOLE = 'model.safetensors';
const INDEX = 'model.safetensors.index.json';

/** Transformers saves a model with or without a prefix such as `bert.`. */
export function withoutPrefix(name: string): string {
  return name.replace(/^(bert|distilbert|roberta|transformer|model|vit)\./, '');
}

/** The tensors of a pretrained model, in one file or in shards. */
export class PretrainedWeights {
  readonly #source: string;
  readonly #files = new Map<string, Safetensors>();

  private constructor(source: string, files: Safetensors[]) {
    this.#source = source;
    for (const file of files) for (const key of file.tensors.keys()) this.#files.set(key, file);
  }

  static async open(repository: Repository, onProgress: Transfer['onProgress']): Promise<PretrainedWeights> {
    const open = async (name: string, report = onProgress) =>
      openSafetensors(await repository.file(name, openSafetensors, report));
    const whole = await repository.optional(WHOLE, open);
    if (whole) return new PretrainedWeights(repository.source, [whole]);

    const index = await repository.optional(INDEX, (name) => repository.json(name));
    if (!index) {
      // The cache may know only that the file was missing once, so this asks again.
      const late = await open(WHOLE).catch((error: unknown) => {
        if (!hasCode(error, 'NOT_FOUND')) throw error;
        const advice = 'Other formats cannot be read: convert it to safetensors';
        throw new WasmTrainError('NOT_FOUND', `"${repository.source}" has no ${WHOLE}. ${advice}.`);
      });
      return new PretrainedWeights(repository.source, [late]);
    }
    const names = [...new Set(isRecord(index.weight_map) ? Object.values(index.weight_map) : [undefined])];
    const allBytes = Number(isRecord(index.metadata) && index.metadata.total_size) || 0;
    const shards: Safetensors[] = [];
    for (const name of names) {
      if (typeof name !== 'string' || !/^\w[\w.-]*$/.test(name)) {
        throw new WasmTrainError('BAD_FILE', `${INDEX} of "${repository.source}" must name files in its own folder.`);
      }
      const before = shards.reduce((sum, { source }) => sum + source.size, 0);
      shards.push(
        await open(name, ({ phase, done, total }) =>
          onProgress?.({ phase, done: before + done, total: Math.max(allBytes, before + total) }),
        ),
      );
    }
    return new PretrainedWeights(repository.source, shards);
  }

  has(name: string): boolean {
    return this.#keyOf(name) !== undefined;
  }

  /** Throws unless the tensor is there, with the given shape if there is one. */
  find(name: string, shape?: number[]): StoredWeight {
    const key = this.#keyOf(name);
    const file = key !== undefined && this.#files.get(key);
    if (!file) {
      const message = `"${this.#source}" lacks the tensor "${name}". Check that its weights and config.json belong together.`;
      throw new WasmTrainError('BAD_FILE', message);
    }
    return findWeight(file, key, shape ?? file.tensors.get(key)?.shape ?? []);
  }

  /** Older norms have `gamma` and `beta`. */
  #keyOf(name: string): string | undefined {
    const older = name.replace(/(LayerNorm\.)weight$/, '$1gamma').replace(/(LayerNorm\.)bias$/, '$1beta');
    const bare = [name, older].map(withoutPrefix);
    return this.#files.has(name) ? name : [...this.#files.keys()].find((key) => bare.includes(withoutPrefix(key)));
  }
}
