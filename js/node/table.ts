import './index.js';

export * from '../table.js';
