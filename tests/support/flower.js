// Stock Flower on loopback, with its telemetry, update checks and downloads off.
//
//   const flower = await startSuperLink();   // flower.url serves the Fleet API
//   const log = await flower.run(appFolder);
//   await flower.close();

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import { CACHE, FASHION_MNIST, ROOT } from './paths.js';

export const EXAMPLE = join(ROOT, 'examples/flower');

const HOST = '127.0.0.1';
const START_SECONDS = 180;

export async function freePort() {
  const server = createServer().listen(0, HOST);
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Runs a command, and ends its process group once standard input closes, as it also does if this process is killed. */
const WATCHDOG = '{ read -r; kill -KILL 0; } <&0 >/dev/null 2>&1 & exec "$@" </dev/null';

/** A program in a process group of its own, so that it ends with all that it started. */
class Program {
  log = '';
  #child;

  constructor(command, parameters, env, onOutput) {
    const options = { env: { ...process.env, ...env }, detached: true };
    this.#child = spawn('bash', ['-c', WATCHDOG, 'watchdog', command, ...parameters.map(String)], options);
    this.ended = once(this.#child, 'close').then(([status]) => status);
    for (const stream of [this.#child.stdout, this.#child.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => {
        this.log += stripVTControlCharacters(text);
        onOutput?.(text);
      });
    }
  }

  async serves(url) {
    const hasEnded = this.ended.then(() => true);
    for (const deadline = Date.now() + START_SECONDS * 1000; Date.now() < deadline;) {
      if (await fetch(url, { method: 'HEAD' }).catch(() => undefined)) return;
      if (await Promise.race([hasEnded, sleep(200)])) break;
    }
    await this.close();
    throw new Error(`Nothing came to serve ${url}:\n${this.log}`);
  }

  async close() {
    this.#child.stdin.destroy();
    await this.ended;
  }
}

export async function startSuperLink() {
  const [home, port] = [await mkdtemp(join(tmpdir(), 'wasmtrain-flower-')), await freePort()];
  const address = `${HOST}:${port}`;
  const connection = `[superlink]\ndefault = "here"\n\n[superlink.here]\naddress = "${address}"\ninsecure = true\n`;
  await writeFile(join(home, 'config.toml'), connection);

  const tools = join(CACHE, 'flower/bin');
  const env = {
    PATH: tools + delimiter + process.env.PATH,
    FLWR_HOME: home,
    FLWR_TELEMETRY_ENABLED: '0',
    FLWR_DISABLE_UPDATE_CHECK: '1',
    NO_PROXY: HOST,
    OMP_NUM_THREADS: '1',
    PYTHONUNBUFFERED: '1',
  };
  const programs = [];
  function start(command, parameters, onOutput) {
    const program = new Program(join(tools, command), parameters, env, onOutput);
    programs.push(program);
    return program;
  }
  const listeningOn = (number) => ['--insecure', '--host', HOST, '--port', number];

  const link = start('flower-superlink', [...listeningOn(port), '--disable-runtime-dependency-installation']);
  await link.serves(`http://${address}`);
  return {
    url: `http://${address}`,
    home,

    /** A SuperNode for the example's ClientApp, which holds the third `share` of Fashion-MNIST. */
    async addExampleClient(share) {
      const config = `data=${JSON.stringify(FASHION_MNIST)} share=${share} shares=3`;
      const own = await freePort();
      const node = start('flower-supernode', [...listeningOn(own), '--superlink', address, '--node-config', config]);
      await node.serves(`http://${HOST}:${own}`);
    },

    /** Runs the Flower app in `folder` to its end, and gives what it logged. */
    async run(folder, onOutput) {
      const run = start('flwr', ['run', folder, '--stream'], onOutput);
      if ((await run.ended) !== 0) throw new Error(`flwr run failed:\n${run.log}`);
      return run.log;
    },

    async close() {
      for (const program of programs.reverse()) await program.close();
      await rm(home, { recursive: true, force: true });
    },
  };
}

/** The example's page and its proxy. */
export async function startExampleSite(superLink) {
  const port = await freePort();
  const env = { SUPERLINK: superLink, WASMTRAIN_FASHION_MNIST: FASHION_MNIST };
  const vite = new Program(join(ROOT, 'node_modules/.bin/vite'), [EXAMPLE, '--port', port, '--strictPort'], env);
  const url = `http://${HOST}:${port}/`;
  await vite.serves(url);
  return { url, close: () => vite.close() };
}
