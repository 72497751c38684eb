// The public API of `wasmtrain/onnx`. Importing it lets `loadModel` read ONNX files.

import { registerModelFormat } from '../model/formats.js';
import { ONNX_FORMAT } from './import/format.js';

export { exportOnnx } from './export/export.js';

registerModelFormat(ONNX_FORMAT);
