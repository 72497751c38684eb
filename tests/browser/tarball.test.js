// The package as users get it: packed, and installed in an app outside the checkout.

import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cp, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, posix } from 'node:path';
import { promisify, stripVTControlCharacters } from 'node:util';
import { launchBrowser } from '../support/browser.js';
import { ROOT } from '../support/paths.js';
import { startServer } from '../support/server.js';

const tool = (name) => join(ROOT, 'node_modules/.bin', name);
// Jest's NODE_ENV would turn a production build into another kind.
const env = { ...process.env, NODE_ENV: undefined };
let app, browser;

async function run(command, args) {
  try {
    return (await promisify(execFile)(command, args, { cwd: app, env })).stdout;
  } catch (cause) {
    throw new Error(`${cause.message}${cause.stdout}`, { cause });
  }
}

beforeAll(async () => {
  app = await mkdtemp(join(tmpdir(), 'wasmtrain-app-'));
  await cp(join(ROOT, 'tests/browser/app'), app, { recursive: true });
  await writeFile(join(app, 'package.json'), JSON.stringify({ private: true, type: 'module' }));
  const [{ filename }] = JSON.parse(await run('npm', ['pack', ROOT, '--json', '--ignore-scripts']));
  await run('npm', ['install', `./${filename}`, '--offline', '--no-audit', '--no-fund']);
  browser = await launchBrowser();
});

afterAll(async () => {
  await browser?.close();
  await rm(app, { recursive: true, force: true });
});

async function expectTraining(url, build) {
  const page = await browser.context.newPage();
  const complaints = [];
  page.on('pageerror', (error) => complaints.push(error.message));
  page.on('console', (message) => ['warning', 'error'].includes(message.type()) && complaints.push(message.text()));
  await page.goto(url);
  const result = await page
    .locator('output:not(:empty)')
    .textContent({ timeout: 60_000 })
    .catch(() => 'null');
  await page.close();
  expect({ ...JSON.parse(result), complaints }).toEqual({ steps: 100, accuracy: 1, build, complaints: [] });
}

async function addressFrom(stream) {
  let output = '';
  for await (const piece of stream.iterator({ destroyOnReturn: false })) {
    output += piece;
    const address = /http:\/\/127\.0\.0\.1:\d+\//.exec(stripVTControlCharacters(output));
    if (address) return address[0];
  }
  throw new Error(`Vite ended without serving: ${output}`);
}

test("trains in Vite's dev server", async () => {
  const stdio = ['pipe', 'pipe', 'inherit'];
  const vite = spawn(tool('vite'), ['--host', '127.0.0.1'], { cwd: app, env, stdio });
  const ended = once(vite, 'exit');
  try {
    await expectTraining(await addressFrom(vite.stdout), 'simd');
  } finally {
    vite.kill();
    await ended;
  }
});

test("trains in Vite's production build, with and without isolation", async () => {
  await run(tool('vite'), ['build']);
  for (const [build, isolated] of Object.entries({ simd: false, 'relaxed-threads': true })) {
    const server = await startServer({ isolated, mounts: { '/': join(app, 'dist') } });
    await expectTraining(server.url, build).finally(() => server.close());
  }
});

test('trains in Node', async () => {
  const script = `
    import { layers, sequential } from 'wasmtrain';
    const model = await sequential({ shape: [1] }, [layers.dense({ units: 1 })]);
    console.log((await model.fit({ x: [1], y: [2] }, { loss: 'mse', epochs: 3 })).steps + ' steps');`;
  expect(await run(process.execPath, ['--input-type=module', '--eval', script])).toBe('3 steps\n');
});

describe('the declarations suit a strict project', () => {
  async function check(files, options) {
    const strict = { strict: true, noUncheckedIndexedAccess: true, exactOptionalPropertyTypes: true };
    const compilerOptions = {
      ...strict,
      skipLibCheck: false,
      declaration: true,
      noEmit: true,
      target: 'es2022',
      ...options,
    };
    await writeFile(join(app, 'tsconfig.json'), JSON.stringify({ compilerOptions, files }));
    expect(await run(tool('tsc'), [])).toBe('');
  }

  test('for a page, in every entry point', async () => {
    const { name, exports } = JSON.parse(await readFile(join(ROOT, 'package.json'), 'utf8'));
    const entries = Object.keys(exports).filter((path) => exports[path].types);
    const lines = entries.map((path, index) => `export * as entry${index} from '${posix.join(name, path)}';`);
    await writeFile(join(app, 'entries.ts'), lines.join('\n'));
    await check(['consumer.ts', 'entries.ts'], { module: 'preserve', lib: ['es2022', 'dom'], types: [] });
  });

  test('for Node, without the DOM', () => {
    const typeRoots = [join(ROOT, 'node_modules/@types')];
    return check(['consumer.ts'], { module: 'nodenext', lib: ['es2022'], types: ['node'], typeRoots });
  });
});
