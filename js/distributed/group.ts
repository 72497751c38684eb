// The page's side of training with replicas. It is loaded by the first `fit` that has them.

import type { Connection } from '../client/connection.js';
import type { FitRequest, RunResult } from '../engine/run.js';
import type { Listeners } from '../protocol.js';
import type { Replicas } from './option.js';
import { trainWithPeers } from './peers.js';
import { trainWithWorkers } from './workers.js';

/** The model's own run, which is about to start. */
export interface OwnRun {
  engine: Connection;
  request: FitRequest;
  signal: AbortSignal;
  start(replica: FitRequest['replica'], signal: AbortSignal, listeners?: Partial<Listeners>): Promise<RunResult>;
}

export function trainInGroup(run: OwnRun, replicas: Replicas): Promise<RunResult> {
  const { protocol } = replicas;
  return protocol === undefined ? trainWithWorkers(run, replicas) : trainWithPeers(run, { ...replicas, protocol });
}
