// Where a pretrained model is: on the hub, at a URL, or on disk.

import type { ByteSource } from '../base/bytes.js';
import type { WasmTrainError } from '../base/errors.js';
import { callback, text, urlOption } from '../base/options.js';
import { host } from '../host.js';

const HUB_URL = 'https://huggingface.co';
const HUB_ID = /^\w[\w.-]*(\/\w[\w.-]*)?$/;

export const FOLDER_MARK = 'config.json';

export interface HubOptions {
  /** A branch, tag or commit on the hub, or a revision that `listCache` gives. `main` by default. */
  revision?: string;
  /** An access token, for a gated or private model. It goes to the hub alone. */
  token?: string;
  /** A mirror of huggingface.co. */
  hubUrl?: string | URL;
  /** Hears when a download cannot be kept, or an older one has to serve. By default the console does. */
  onWarning?: (warning: WasmTrainError) => unknown;
}

export const HUB_RULES = {
  revision: text,
  token: text,
  hubUrl: urlOption,
  onWarning: callback<NonNullable<HubOptions['onWarning']>>(),
};

export interface Place {
  /** As the caller gave it. */
  source: string;
  isOnHub: boolean;
  isOnDisk: boolean;
  /** The address of the repository or the folder. */
  root: string;
  /** What the caller asked for. */
  revision: string;
  /** The file that such a folder always has. */
  mark: string;
  /** That file, if it is the whole model and is at hand already. */
  held?: ByteSource;
}

const trim = (address: string | URL): string => String(address).replace(/\/+$/, '');

/** A page may give an address that is relative to its own. */
export function absolute(address: string): string {
  try {
    return trim(new Request(address).url);
  } catch {
    return address;
  }
}

export function addressOf({ isOnHub, root, revision }: Place, name: string, at = revision): string {
  return isOnHub ? `${root}/resolve/${encodeURIComponent(at)}/${name}` : `${root}/${name}`;
}

/** In Node a folder that exists goes before a hub id of the same name. */
export async function locate(given: unknown, options: HubOptions, mark = FOLDER_MARK): Promise<Place> {
  const { hubUrl = HUB_URL, revision = 'main' } = options;
  const source = String(urlOption(given, 'The model, which is a hub id, a folder or'));
  const open = (folder: string) => host().openLocal(`${folder}/${mark}`);
  const isOnHub = HUB_ID.test(source) && !(await open(source).catch(() => undefined));
  const root = isOnHub ? `${trim(hubUrl)}/${source}` : trim(source);
  const isOnDisk = await open(root).then(Boolean, () => true);
  return { source, isOnHub, isOnDisk, root, revision, mark };
}
