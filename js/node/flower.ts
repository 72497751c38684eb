import './index.js';

export * from '../flower.js';
