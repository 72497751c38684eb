// The public API of `wasmtrain/onnx`.

export {};
