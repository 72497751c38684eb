import { parentPort, type MessagePort } from 'node:worker_threads';
import type { TokenizerRequest } from '../../protocol/tokenizer.js';
import { answerTo, TokenizerWorker } from '../../worker/tokenizer/commands.js';

const port = parentPort as MessagePort;
const commands = new TokenizerWorker();

port.on('message', (request: TokenizerRequest) => port.postMessage(answerTo(commands, request)));
