// Another commit of this repository, built, to compare the working tree with. AGAINST names the commit, or a folder
// where one is built already.

import { execFileSync, fork } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { CACHE, ROOT } from './paths.js';

/** Version 0.1.0. */
const RELEASE = '427a188';

export const AGAINST = process.env.AGAINST ?? RELEASE;

const git = (...args) => execFileSync('git', args, { cwd: ROOT, maxBuffer: Infinity });

function build(commit, folder) {
  const unfinished = `${folder}.${process.pid}`;
  mkdirSync(unfinished, { recursive: true });
  try {
    execFileSync('tar', ['-x', '-C', unfinished], { input: git('archive', commit) });
    // Without the variables of a make that this runs under, and with its log apart from the figures.
    const env = { ...process.env, MAKEFLAGS: '', WASMTRAIN_CACHE: CACHE };
    execFileSync('make', ['package'], { cwd: unfinished, env, stdio: ['ignore', process.stderr, process.stderr] });
    renameSync(unfinished, folder);
  } finally {
    rmSync(unfinished, { recursive: true, force: true });
  }
}

/** Gives the root of the other checkout. A commit is built once, in the tools' cache. */
export function otherCheckout() {
  if (existsSync(join(AGAINST, 'dist'))) return resolve(AGAINST);
  const commit = String(git('rev-parse', '--verify', `${AGAINST}^{commit}`)).trim();
  const folder = join(CACHE, 'commits', commit);
  if (!existsSync(folder)) build(commit, folder);
  return folder;
}

/** Calls the default export of the module at `url`, in a process where `wasmtrain` is the package in `checkout`. */
export async function callWithPackage(checkout, url, argument) {
  const child = fork(new URL('commit-process.js', import.meta.url), { serialization: 'advanced' });
  let answer;
  child.once('message', (message) => (answer = message));
  child.send({ checkout, url: String(url), argument });
  await once(child, 'close');
  if (!answer) throw new Error(`${url} failed with the package in ${checkout}.`);
  return answer.result;
}
