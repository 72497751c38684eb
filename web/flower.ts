import './index.js';

export * from '../js/flower/index.js';
