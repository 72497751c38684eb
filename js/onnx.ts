// The public API of `wasmtrain/onnx`. Importing it lets `loadModel` read ONNX files.

import { ONNX_FORMAT } from './formats/onnx/import/format.js';
import { registerModelFormat } from './model/files/registry.js';

export { exportOnnx } from './model/files/export-onnx.js';
export { exportTransformersJs } from './model/files/export-transformers-js.js';

registerModelFormat(ONNX_FORMAT);
