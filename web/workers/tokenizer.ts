import { answerTo, TokenizerCommands, type TokenizerRequest } from '../../js/text/tokenizer-commands.js';
import { holdLifeline } from '../lifeline.js';

const ready = holdLifeline();
const commands = new TokenizerCommands();

self.onmessage = ({ data }: MessageEvent<TokenizerRequest>) =>
  void ready.then(() => self.postMessage(answerTo(commands, data)));
