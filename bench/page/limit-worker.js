// Runs a loop of limit.c for each message, in a page's worker or in Node's, and tells when it began and ended.

const port = globalThis.postMessage ? globalThis : (await import('node:worker_threads')).parentPort;
const now = () => performance.timeOrigin + performance.now();
let exports;

port.onmessage = ({ data: { module, loop, rounds } }) => {
  exports ??= new WebAssembly.Instance(module).exports;
  const start = now();
  exports[loop](rounds, 0.5, 1);
  port.postMessage({ start, end: now(), flops: rounds * exports.flops_per_round() });
};
