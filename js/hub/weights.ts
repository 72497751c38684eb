import { WasmTrainError } from '../base/errors.js';
import { isRecord } from '../base/options.js';
import type { Transfer } from '../base/progress.js';
import { ShardedWeights, type PretrainedWeights } from '../formats/pretrained-weights.js';
import { openSafetensors, type Safetensors } from '../formats/safetensors.js';
import type { Repository } from './repository.js';

const WHOLE = 'model.safetensors';
const INDEX = 'model.safetensors.index.json';

export async function openWeights(
  repository: Repository,
  onProgress: Transfer['onProgress'],
): Promise<PretrainedWeights> {
  if (repository.weights) return repository.weights;
  const open = async (name: string, report = onProgress) =>
    openSafetensors(await repository.file(name, openSafetensors, report));
  const whole = await repository.optional(WHOLE, open);
  if (whole) return new ShardedWeights(repository.source, [whole]);

  const index = await repository.optional(INDEX, (name) => repository.json(name));
  if (!index) {
    const advice = 'Other formats cannot be read: convert it to safetensors';
    throw new WasmTrainError('NOT_FOUND', `"${repository.source}" has no ${WHOLE}. ${advice}.`);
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
  return new ShardedWeights(repository.source, shards);
}
