import './index.js';

export * from '../js/table.js';
