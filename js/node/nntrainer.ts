import './index.js';

export * from '../nntrainer.js';
