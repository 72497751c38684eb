import { once } from 'node:events';
import { mkdtemp, readdir, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ImageClassifier } from 'wasmtrain/vision';
import { encodeTensors } from '../support/safetensors.js';
import { TINY_CONFIG, tinyResNetFiles, tinyResNetTensors } from '../support/tiny-resnet.js';

let cache, server, hubUrl, files, requests;

beforeEach(async () => {
  process.env.XDG_CACHE_HOME = cache = await mkdtemp(join(tmpdir(), 'wasmtrain-cache-'));
  files = tinyResNetFiles();
  requests = [];
  server = createServer((request, response) => {
    requests.push({ path: request.url, token: request.headers.authorization });
    const file = files[request.url.split('/').pop()];
    if (typeof file === 'function') return file(response);
    response.writeHead(file ? 200 : 404, file && { 'content-length': file.length }).end(file);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  hubUrl = `http://127.0.0.1:${server.address().port}`;
});

afterEach(async () => {
  server.close();
  server.closeAllConnections();
  await rm(cache, { recursive: true });
});

async function load(options = {}, source = 'owner/tiny') {
  const photos = await ImageClassifier.fromPretrained(source, { hubUrl, threads: 1, ...options });
  return photos.model.getWeights().finally(() => photos.dispose());
}

const cachedFiles = () => readdir(join(cache, 'wasmtrain/downloads')).catch(() => []);
const failure = (code, message) => ({ name: 'WasmTrainError', code, message: expect.stringMatching(message) });

test('reports the progress of a download', async () => {
  const progress = [];
  expect(await load({ onProgress: (each) => progress.push(each) })).toEqual(tinyResNetTensors());
  const total = files['model.safetensors'].length;
  expect(progress.at(-1)).toEqual({ phase: 'download', done: total, total });
});

test('takes a revision, and sends a token to the hub alone', async () => {
  await load({ revision: 'refs/pr/1', token: 'secret' });
  expect(requests[0]).toEqual({ path: '/owner/tiny/resolve/refs%2Fpr%2F1/config.json', token: 'Bearer secret' });
  await load({ token: 'secret' }, `${hubUrl}/folder/`);
  expect(requests.at(-1)).toEqual({ path: '/folder/config.json', token: undefined });
});

test('reads shards, and then needs no network', async () => {
  const entries = Object.entries(tinyResNetTensors());
  const shardOf = (index) => `model-${index % 2}.safetensors`;
  const shard = (which) => encodeTensors(Object.fromEntries(entries.filter((_, index) => index % 2 === which)));
  const index = { weight_map: Object.fromEntries(entries.map(([name], place) => [name, shardOf(place)])) };
  files = { 'config.json': files['config.json'], 'model.safetensors.index.json': JSON.stringify(index) };
  Object.assign(files, { [shardOf(0)]: shard(0), [shardOf(1)]: shard(1) });

  expect(await load()).toEqual(tinyResNetTensors());
  server.close().closeAllConnections();
  expect(await load()).toEqual(tinyResNetTensors());
});

test.each([
  [
    'breaks off',
    'NETWORK',
    /download of .* failed.*try again/,
    (bytes) => (response) => {
      response
        .writeHead(200, { 'content-length': bytes.length })
        .write(bytes.subarray(0, 20000), () => response.destroy());
    },
  ],
  ['ends early without saying so', 'BAD_FILE', /truncated/, (bytes) => bytes.subarray(0, 20000)],
  ['meets a server error', 'NETWORK', /status 503/, () => (response) => response.writeHead(503).end()],
])('a download that %s stays out of the cache', async (_, code, message, spoil) => {
  const whole = files['model.safetensors'];
  files['model.safetensors'] = spoil(whole);
  await expect(load()).rejects.toMatchObject(failure(code, message));
  expect(await cachedFiles()).toEqual([]);
  files['model.safetensors'] = whole;
  expect(await load()).toEqual(tinyResNetTensors());
});

test('an abort ends a download that hangs', async () => {
  const controller = new AbortController();
  files['model.safetensors'] = (response) => response.writeHead(200).write('the start');
  const loading = load({ signal: controller.signal, onProgress: () => controller.abort('enough') });
  await expect(loading).rejects.toBe('enough');
  expect(await cachedFiles()).toEqual([]);
});

test('weights that were missing are found once they are there', async () => {
  delete files['model.safetensors'];
  await expect(load()).rejects.toMatchObject(failure('NOT_FOUND', /no model.safetensors.*convert/));
  files = tinyResNetFiles();
  expect(await load()).toEqual(tinyResNetTensors());
});

const changed = (change) => ({ 'model.safetensors': encodeTensors(change(tinyResNetTensors())) });
const without = (name) => (tensors) => Object.fromEntries(Object.entries(tensors).filter(([key]) => key !== name));
const page = (response) => response.writeHead(200, { 'content-type': 'text/html' }).end('<!doctype html>');

test.each([
  ['a missing repository', { 'config.json': undefined }, 'NOT_FOUND', /"owner\/tiny".*Check the id/],
  ['a gated repository', { 'config.json': (response) => response.writeHead(401).end() }, 'NOT_FOUND', /gated.*token/],
  ["a site's page in place of a file", { 'config.json': page }, 'NOT_FOUND', /no config.json/],
  ['a config that is not JSON', { 'config.json': '{"a":' }, 'BAD_FILE', /config.json is not valid JSON/],
  ['an unknown architecture', { 'config.json': '{"architecture":"beit"}' }, 'UNSUPPORTED', /"beit".*resnet18/],
  [
    'no preprocessing',
    { 'config.json': JSON.stringify({ ...TINY_CONFIG, pretrained_cfg: 1 }) },
    'BAD_FILE',
    /pretrained_cfg/,
  ],
  ['a missing tensor', changed(without('layer2.1.bn1.bias')), 'BAD_FILE', /lacks the tensor "layer2.1.bn1.bias"/],
  [
    'a tensor of another shape',
    changed((all) => ({ ...all, 'bn1.bias': all['fc.bias'] })),
    'BAD_FILE',
    /"bn1.bias" of shape \[3\]/,
  ],
])('explains %s', async (_, changes, code, message) => {
  Object.assign(files, changes);
  await expect(load()).rejects.toMatchObject(failure(code, message));
});
