import './index.js';
import { useTokenizerWorker } from '../tasks/text/tokenizer.js';
import { startWorker } from './start-worker.js';

useTokenizerWorker((events) => startWorker('tokenizer', events));

export * from '../text.js';
