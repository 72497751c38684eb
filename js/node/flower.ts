import './index.js';

export * from '../flower/index.js';
