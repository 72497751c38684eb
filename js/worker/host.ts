import type { Pixels, Surroundings } from '../host.js';
import type { FromWorker, ToWorker } from '../protocol/messages.js';

export interface WorkerHost extends Surroundings {
  post(message: FromWorker, transfer?: Transferable[]): void;
  onMessage(listener: (message: ToWorker) => void): void;
  /** Only browsers can. */
  decodeImage?(image: Blob | ImageBitmap): Promise<Pixels>;
}
