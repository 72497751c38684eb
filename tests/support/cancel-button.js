// In a page: a run that a real click cancels.

/**
 * Gives options of `fit` under which the run cannot end before the click, however late that is. The button appears
 * after the first step, and `globalThis.lastStep` follows the run.
 */
export function withCancelButton(options) {
  const controller = new AbortController();
  // Its text stays, since WebKit drops a click if that is replaced while the mouse is down.
  const button = Object.assign(document.createElement('button'), {
    textContent: 'Cancel',
    onclick: () => controller.abort(),
  });
  return {
    ...options,
    signal: controller.signal,
    onStep({ step }) {
      globalThis.lastStep = step;
      if (!button.isConnected) document.body.append(button);
    },
    onEpoch: ({ epoch }) => epoch === options.epochs - 1 && new Promise(() => {}),
  };
}
