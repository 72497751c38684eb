import './index.js';
import { useTokenizerWorker } from '../text/tokenizer.js';
import { startWorker } from './start-worker.js';

useTokenizerWorker((events) => startWorker('tokenizer', events));

export * from '../text/index.js';
