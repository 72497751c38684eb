import './index.js';

export * from '../nntrainer/index.js';
