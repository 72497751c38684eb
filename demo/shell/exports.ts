import type { TableModel } from 'wasmtrain/table';
import type { TextClassifier } from 'wasmtrain/text';
import type { ImageClassifier } from 'wasmtrain/vision';
import type { Export } from './task.js';

/** The files that a classifier or a table's model is offered as. */
export function modelExports(name: string, task: ImageClassifier | TextClassifier | TableModel): Export[] {
  const asOnnx = async () => (await import('wasmtrain/onnx')).exportOnnx(task);
  return [
    { title: 'Export model', fileName: `${name}.safetensors`, bytes: () => task.save() },
    { title: 'Export ONNX', fileName: `${name}.onnx`, bytes: asOnnx },
  ];
}
