import { parentPort, type MessagePort } from 'node:worker_threads';
import { answerTo, TokenizerCommands, type TokenizerRequest } from '../../text/tokenizer-commands.js';

const port = parentPort as MessagePort;
const commands = new TokenizerCommands();

port.on('message', (request: TokenizerRequest) => port.postMessage(answerTo(commands, request)));
