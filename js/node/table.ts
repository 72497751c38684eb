import './index.js';

export * from '../table/index.js';
