import './index.js';

export * from '../js/onnx.js';
