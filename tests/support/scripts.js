import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { ROOT } from './paths.js';

const PATIENCE_MILLISECONDS = 100_000;

/**
 * Runs `main(sample, given, say)` in a Node process of its own, where `sample` is the module sample-run.js. `next()`
 * gives what it says, one value at a time, and `exited` its exit code or signal.
 */
export function startScript(main, given, flags = []) {
  const source = `
    import * as sample from './tests/support/sample-run.js';
    await (${main})(sample, ${JSON.stringify(given)}, (value) => console.log(JSON.stringify(value)));`;
  const child = spawn(process.execPath, [...flags, '--input-type=module', '--eval', source], {
    cwd: ROOT,
    stdio: ['ignore', 'pipe', 'inherit'],
    timeout: PATIENCE_MILLISECONDS,
  });
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const exited = once(child, 'close').then(([code, signal]) => code ?? signal);
  return {
    exited,
    async next() {
      const { value, done } = await lines.next();
      return done ? undefined : JSON.parse(value);
    },
    kill() {
      child.kill('SIGKILL');
      return exited;
    },
  };
}
