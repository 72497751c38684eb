import './index.js';
import tokenizerSource from 'worker-source:tokenizer';
import { useTokenizerWorker } from '../js/tasks/text/tokenizer.js';
import { startWorker, urlOfSource } from './start-worker.js';

useTokenizerWorker((events, url) => startWorker(url ?? urlOfSource(tokenizerSource), 'tokenizerWorkerUrl', events));

export * from '../js/text.js';
