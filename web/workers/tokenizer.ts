import type { TokenizerRequest } from '../../js/protocol/tokenizer.js';
import { answerTo, TokenizerWorker } from '../../js/worker/tokenizer/commands.js';
import { holdLifeline } from '../lifeline.js';

const ready = holdLifeline();
const commands = new TokenizerWorker();

self.onmessage = ({ data }: MessageEvent<TokenizerRequest>) =>
  void ready.then(() => self.postMessage(answerTo(commands, data)));
