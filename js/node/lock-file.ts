// Each would-be writer makes a file with its own name, and wins if it then finds no other living one. So a dead
// process's lock is taken over at once, and no file is ever fought over.

import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ignore } from '../base/async.js';
import { randomId } from '../base/bytes.js';
import { folderOf } from '../checkpoint/keys.js';
import type { Unlock } from '../host.js';

/** Two that come at the same moment see each other, and both step back. */
const ATTEMPTS = 4;
const LONGEST_PAUSE_MILLISECONDS = 40;
const UNKNOWN = '0';

/** Tells a process from a later one with the same id, where Linux says when it started. Undefined if it is dead. */
async function startOf(pid: number): Promise<string | undefined> {
  try {
    process.kill(pid, 0);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EPERM') return undefined;
  }
  const stat = await readFile(`/proc/${pid}/stat`, 'utf8').catch(ignore);
  if (!stat) return UNKNOWN;
  const [state, ...fields] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return state === 'Z' ? undefined : fields[18];
}

async function hasRival(folder: string, prefix: string, own: string): Promise<boolean> {
  for (const file of await readdir(folder)) {
    if (!file.startsWith(prefix) || file === own) continue;
    const [pid, started] = file.slice(prefix.length).split('-');
    const start = Number(pid) > 0 ? await startOf(Number(pid)) : undefined;
    if (start === started || start === UNKNOWN) return true;
    await rm(join(folder, file), { force: true });
  }
  return false;
}

export async function tryLockFile(folder: string, run: string): Promise<Unlock | undefined> {
  const prefix = `${folderOf(run)}.lock-`;
  const own = `${prefix}${process.pid}-${await startOf(process.pid)}-${randomId()}`;
  const unlock = (): Promise<void> => rm(join(folder, own), { force: true });
  try {
    await mkdir(folder, { recursive: true });
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      await writeFile(join(folder, own), '');
      if (!(await hasRival(folder, prefix, own))) return unlock;
      await unlock();
      await sleep(Math.random() * LONGEST_PAUSE_MILLISECONDS);
    }
    return undefined;
  } catch {
    // A folder that takes no lock takes no checkpoint either. The save will say so, and training goes on.
    return unlock;
  }
}
