import { TestEnvironment } from 'jest-environment-node';

const BINARY_TYPES = Object.getOwnPropertyNames(globalThis).filter((name) =>
  /^\w+Array$|ArrayBuffer$|^DataView$|^WebAssembly$/.test(name),
);

/**
 * Jest gives each test file globals of its own, while messages from a worker are built from Node's. Sharing the binary
 * types keeps `instanceof Float32Array` and `toEqual` working as they do in an application.
 */
export default class extends TestEnvironment {
  constructor(...parameters) {
    super(...parameters);
    for (const name of BINARY_TYPES) this.global[name] = globalThis[name];
  }
}
