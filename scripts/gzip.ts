// Prints a file as gzip. Zopfli's search makes the wasm 5% smaller than zlib does, and any inflater reads the result.

import { readFile } from 'node:fs/promises';
import { gzipAsync } from '@gfx/zopfli';

process.stdout.write(await gzipAsync(await readFile(process.argv[2]), { numiterations: 3 }));
