// Why a file cannot be imported. A reason is the rest of a sentence, whose subject `blaming` puts in front.

import { hasCode, reasonOf, WasmTrainError } from '../../../base/errors.js';

/** For what ONNX allows and we lack. */
export function unsupported(reason: string): WasmTrainError {
  return new WasmTrainError('UNSUPPORTED', reason);
}

/** For what ONNX does not allow. */
export function damaged(reason: string): WasmTrainError {
  return new WasmTrainError('BAD_FILE', reason);
}

export function acrossSamples(): WasmTrainError {
  return unsupported('works across the samples of a batch');
}

export function blaming<T>(subject: string, work: () => T): T {
  try {
    return work();
  } catch (cause) {
    if (hasCode(cause, 'UNSUPPORTED', 'BAD_FILE')) throw new WasmTrainError(cause.code, `${subject} ${cause.message}.`);
    throw new WasmTrainError('BAD_FILE', `${subject} is damaged: ${reasonOf(cause)}.`, { cause });
  }
}
