// What a program needs beside a task's exported model, to feed it and to read its answers. docs/onnx.md describes it.

export interface Deployable {
  describeForExport(): Record<string, string>;
}

export function describeTask(task: string, labels: string[], preprocessing: object): Record<string, string> {
  return { task, labels: JSON.stringify(labels), preprocessing: JSON.stringify(preprocessing) };
}
