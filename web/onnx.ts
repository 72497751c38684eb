import './index.js';

export * from '../js/onnx/index.js';
