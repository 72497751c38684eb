import { fetchMiniLm } from '../tests/support/banking77.js';
import { fetchModel } from '../tests/support/hub.js';
import { fetchLanguageModel } from '../tests/support/language-models.js';
import { WORKLOADS } from './page/catalog.js';

const FETCHERS = { timm: fetchModel, bert: fetchMiniLm, llamaLora: fetchLanguageModel };

/** Brings the pretrained models of these workloads into the hub's cache. */
export async function fetchWorkloads(names) {
  for (const { family, sizes } of names.map((name) => WORKLOADS[name])) await FETCHERS[family]?.(sizes.id);
}
