// The page's side of training with replicas. It is loaded by the first `fit` that has them.

import type { RunResult } from '../../protocol/reports.js';
import type { Replicas } from './option.js';
import type { OwnRun } from './own-run.js';
import { trainWithPeers } from './peers.js';
import { trainWithWorkers } from './workers.js';

export function trainInGroup(run: OwnRun, replicas: Replicas): Promise<RunResult> {
  const { protocol } = replicas;
  return protocol === undefined ? trainWithWorkers(run, replicas) : trainWithPeers(run, { ...replicas, protocol });
}
