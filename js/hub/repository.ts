// A pretrained model's folder: on the hub, at a URL, or on disk.

import { throwIfAborted } from '../base/async.js';
import { decodeText, type ByteSource } from '../base/bytes.js';
import { hasCode, reasonOf, WasmTrainError } from '../base/errors.js';
import { anything, record, text, urlOption, type Rule } from '../base/options.js';
import type { Transfer } from '../base/progress.js';
import { host, type FileCheck } from '../host.js';
import { overNetwork, piecesOf } from './sources.js';

const HUB_URL = 'https://huggingface.co';
const HUB_ID = /^\w[\w.-]*(\/\w[\w.-]*)?$/;
const LARGEST_JSON = 64 << 20;

export interface HubOptions {
  /** A branch, tag or commit on the hub. `main` by default. */
  revision?: string;
  /** An access token, for a gated or private model. It goes to the hub alone. */
  token?: string;
  /** A mirror of huggingface.co. */
  hubUrl?: string | URL;
}

export const HUB_RULES = { revision: text, token: text, hubUrl: urlOption };

export async function parseJson(file: ByteSource, check: Rule<unknown> = anything): Promise<unknown> {
  const bytes = await file.read(0, Math.min(file.size, LARGEST_JSON));
  try {
    return check(JSON.parse(decodeText(bytes)), 'Its content');
  } catch (error) {
    throw new WasmTrainError('BAD_FILE', `${file.name} is not valid JSON: ${reasonOf(error)}.`);
  }
}

export function readJson(file: ByteSource): Promise<Record<string, unknown>> {
  return parseJson(file, record) as Promise<Record<string, unknown>>;
}

async function* nothing(): AsyncIterable<Uint8Array<ArrayBuffer>> {}

export class Repository {
  /** Each config that `json` has read, by the name of its file. */
  readonly configs: Record<string, Record<string, unknown>> = {};
  readonly #folder: string;
  readonly #options: HubOptions & Transfer;
  readonly #isOnHub: boolean;

  private constructor(
    /** As the caller gave it. */
    readonly source: string,
    isOnHub: boolean,
    options: HubOptions & Transfer,
  ) {
    const { hubUrl = HUB_URL, revision = 'main' } = options;
    const trim = (address: string | URL): string => String(address).replace(/\/+$/, '');
    this.#folder = isOnHub ? `${trim(hubUrl)}/${source}/resolve/${encodeURIComponent(revision)}` : trim(source);
    this.#isOnHub = isOnHub;
    this.#options = options;
  }

  /** In Node a folder that exists goes before a hub id of the same name. It is known by its file `mark`. */
  static async open(given: unknown, options: HubOptions & Transfer, mark = 'config.json'): Promise<Repository> {
    const source = String(urlOption(given, 'The model, which is a hub id, a folder or'));
    const isOnDisk = () =>
      host()
        .openLocal(`${source}/${mark}`)
        .catch(() => undefined);
    return new Repository(source, HUB_ID.test(source) && !(await isOnDisk()), options);
  }

  get revision(): string | undefined {
    return this.#options.revision;
  }

  /** Only a file that passes `check` enters the cache. Its download is reported to `onProgress`. */
  async file(name: string, check: FileCheck, onProgress?: Transfer['onProgress']): Promise<ByteSource> {
    throwIfAborted(this.#options.signal);
    const url = `${this.#folder}/${name}`;
    const { downloads } = host();
    const known = (await host().openLocal(url)) ?? (await downloads.get(url));
    if (known && (known.size > 0 || !this.#isOnHub)) return known;
    return downloads.put(url, piecesOf(await this.#request(name), url, { ...this.#options, onProgress }), check);
  }

  async json(name: string): Promise<Record<string, unknown>> {
    const content = await readJson(await this.file(name, readJson));
    if (name.endsWith('config.json')) this.configs[name] = content;
    return content;
  }

  /** For a file that a model may lack. Its absence from the hub is cached as an empty file, for loading offline. */
  async optional<T>(name: string, read: (name: string) => Promise<T>): Promise<T | undefined> {
    const url = `${this.#folder}/${name}`;
    const { downloads } = host();
    if (this.#isOnHub && (await downloads.get(url))?.size === 0) return undefined;
    try {
      return await read(name);
    } catch (error) {
      if (!hasCode(error, 'NOT_FOUND')) throw error;
      if (this.#isOnHub && error.cause === 404) await downloads.put(url, nothing(), async () => {});
      return undefined;
    }
  }

  async #request(name: string): Promise<Response> {
    const { signal, token } = this.#options;
    const url = `${this.#folder}/${name}`;
    const headers = token && this.#isOnHub ? { authorization: `Bearer ${token}` } : undefined;
    const response = await overNetwork(url, signal, () => fetch(url, { signal, headers }));
    // Many servers answer for a missing file with the site's own page.
    const status = response.ok && response.headers.get('content-type')?.startsWith('text/html') ? 404 : response.status;
    if (status === 200) return response;

    await response.body?.cancel().catch(() => undefined);
    if (status === 404) throw this.#missing(name, status);
    if (status === 401 || status === 403) {
      // The hub does not tell a missing model from a private one.
      const advice = this.#isOnHub
        ? 'It is gated, private or does not exist. Check its id, or accept its terms on the hub and pass your "token"'
        : 'Check the address and its permissions';
      throw new WasmTrainError('NOT_FOUND', `"${this.source}" was refused with status ${status}. ${advice}.`);
    }
    throw new WasmTrainError('NETWORK', `${url} answered with status ${status}. Try again later.`);
  }

  #missing(name: string, cause?: number): WasmTrainError {
    const advice = this.#isOnHub ? 'Check the id and the revision' : 'Check the address of the folder';
    return new WasmTrainError('NOT_FOUND', `"${this.source}" has no ${name}, or does not exist. ${advice}.`, { cause });
  }
}
