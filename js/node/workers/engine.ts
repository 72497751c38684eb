import { parentPort, type MessagePort, type TransferListItem } from 'node:worker_threads';
import { serve } from '../../worker/serve.js';
import { surroundings } from '../surroundings.js';

const port = parentPort as MessagePort;

serve({
  ...surroundings,
  post: (message, transfer) => port.postMessage(message, transfer as TransferListItem[]),
  onMessage: (listener) => void port.on('message', listener),
});
