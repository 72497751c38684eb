import './index.js';

export * from '../js/nntrainer.js';
