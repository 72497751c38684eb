import { reasonOf, WasmTrainError } from './errors.js';

/** Takes the `import()` of code that few pages need, and that is therefore a download of its own. */
export function onDemand<Module>(purpose: string, loading: Promise<Module>): Promise<Module> {
  return loading.catch((cause: unknown) => {
    const message = `The code for ${purpose} could not be loaded: ${reasonOf(cause)}. Check the connection, and reload.`;
    throw new WasmTrainError('NETWORK', message, { cause });
  });
}
