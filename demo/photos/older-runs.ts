// The demo's first version kept one checkpoint for each model, and no copy of the photos. A browser may still hold them.

import { checkpoints } from 'wasmtrain';
import { addRun, listRuns } from '../shell/runs.js';
import { loadPhotos } from './library.js';
import { MOBILENET, RESNET, TINY_CNN } from './models.js';
import type { Photos } from './pictures-card.js';

const SHAPES_RUN = 'photos-shapes';
const MODELS = new Map([
  [SHAPES_RUN, TINY_CNN],
  ['photos-small', TINY_CNN],
  ['photos-mobilenet', MOBILENET],
  ['photos-resnet', RESNET],
]);

/** Call it before the photos can change, since those are what such runs began with. */
export async function adoptOlderRuns(task: string, subjectOf: (data: Photos) => string): Promise<void> {
  const known = await listRuns(task);
  for (const { name, savedAt } of await checkpoints.list()) {
    const model = MODELS.get(name);
    if (!model || known.some((run) => run.name === name)) continue;
    const data = name === SHAPES_RUN ? 'shapes' : await loadPhotos();
    const title = `${model.title} on ${subjectOf(data)}`;
    await addRun({ name, task, modelId: model.id, title, startedAt: savedAt }, data);
  }
}
