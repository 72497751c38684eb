import './index.js';

export * from '../js/table/index.js';
