// `WORKLOADS=mlp,style make bench ARGS=memory` takes only some of the models.

import { fetchWorkloads } from '../fetch-workloads.js';
import { inChromium } from '../in-chromium.js';
import { MAIN_WORKLOADS, WORKLOADS } from '../page/catalog.js';
import { chosen } from '../timing/settings.js';

const ALL = [...Object.keys(MAIN_WORKLOADS), 'mobilenet-small', 'mobilenet-large', 'style'];
const megabytes = (bytes) => `${(bytes / 1e6).toFixed(1)} MB`;

export default async function* () {
  const names = chosen('WORKLOADS', ALL);
  await fetchWorkloads(names.filter((name) => name in WORKLOADS));
  for (const name of names) {
    const { estimate, first, last } = await inChromium('memory.js', { name, threads: 2 });
    const error = (100 * (estimate / last - 1)).toFixed(1);
    yield {
      name: WORKLOADS[name]?.title ?? 'Style transfer, 512 x 512',
      value: `heap ${megabytes(last)}, estimate ${megabytes(estimate)} (${error}%), grew ${last - first} bytes after step 1`,
      target: 'within 10%, and no growth',
    };
  }
}
