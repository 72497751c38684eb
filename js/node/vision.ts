import './index.js';

export * from '../vision.js';
