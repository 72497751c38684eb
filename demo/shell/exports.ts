import type { Export } from './task.js';

/** The files that a classifier or a table's model is offered as. */
export function modelExports(name: string, task: { save(): Promise<Uint8Array<ArrayBuffer>> }): Export[] {
  return [{ title: 'Export model', fileName: `${name}.safetensors`, bytes: () => task.save() }];
}
