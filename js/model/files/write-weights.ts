// Streams weights from a file into an engine.

import { weightPieces, type StoredWeight } from '../../formats/stored-weights.js';
import type { Connection } from '../connection.js';

/** No more than one piece is in memory beside the model. */
export async function writeWeights(
  engine: Connection,
  weights: Map<string, StoredWeight>,
  signal?: AbortSignal,
): Promise<void> {
  for await (const { name, first, bytes, dtype, isTransposed } of weightPieces(weights)) {
    await engine.call('writeWeight', [name, first, bytes, dtype, isTransposed], { signal, transfer: [bytes.buffer] });
  }
}
