// What the tasks' `fitStream` share.

import type { Prepared } from '../model/fit.js';
import type { Job } from '../model/job.js';
import type { Session } from '../model/session.js';
import type { Streaming } from '../model/streams/options.js';
import { StreamTrainer, type StreamSource } from '../model/streams/stream-trainer.js';
import { fitOrUndo, type Undo } from './tuning.js';

interface TaskSource extends Omit<StreamSource, 'fit'> {
  /** As for `fitOrUndo`, with an empty set of samples. `count` is how many will be trained on. */
  prepare(job: Job, undos: Undo[], count: number): Promise<Prepared>;
}

export function streamTask<Sample>(session: Session, options: Streaming, task: TaskSource): StreamTrainer<Sample> {
  const { trainSamples = Infinity, maxSteps } = options;
  return new StreamTrainer(session, options, {
    ...task,
    fit: (feed) =>
      fitOrUndo(session, options, async (job, undos) => {
        const prepared = await task.prepare(job, undos, trainSamples);
        const defaults = { ...prepared.defaults };
        if (trainSamples === Infinity || maxSteps !== undefined) delete defaults.epochs;
        if (trainSamples === Infinity && maxSteps === undefined) delete defaults.schedule;
        return { ...prepared, defaults, stream: feed.connect(job, options) };
      }),
  });
}
