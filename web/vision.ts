import './index.js';

export * from '../js/vision/index.js';
