import './index.js';

export * from '../onnx/index.js';
