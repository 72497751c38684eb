import './index.js';

export * from '../js/vision.js';
