import './index.js';

export * from '../js/flower.js';
