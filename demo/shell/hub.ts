import type { TrainingControls } from 'wasmtrain/ui';

/** Set VITE_HUB_URL when building to take models from a mirror of the hub. */
const hubUrl = import.meta.env.VITE_HUB_URL as string | undefined;

/** The options of `fromPretrained` through which the panel shows and cancels a download. */
export function downloading({ signal, onProgress, onWarning }: TrainingControls) {
  return { signal, onProgress, onWarning, hubUrl };
}
