import type { Listeners } from '../../protocol/messages.js';
import type { RunResult } from '../../protocol/reports.js';
import type { FitRequest } from '../../protocol/training.js';
import type { Connection } from '../connection.js';

/** The model's own run, which is about to start. */
export interface OwnRun {
  engine: Connection;
  request: FitRequest;
  signal: AbortSignal;
  start(replica: FitRequest['replica'], signal: AbortSignal, listeners?: Partial<Listeners>): Promise<RunResult>;
}
