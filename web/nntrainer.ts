import './index.js';

export * from '../js/nntrainer/index.js';
