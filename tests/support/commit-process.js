// The process of `callWithPackage`.

import { once } from 'node:events';
import { register } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

const [{ checkout, url, argument }] = await once(process, 'message');
register('./commit-hooks.js', import.meta.url, { data: String(pathToFileURL(join(checkout, 'package.json'))) });
const { default: main } = await import(url);
process.send({ result: await main(argument) }, () => process.exit());
