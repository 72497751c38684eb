// The example's own network and settings, trained on a few flower photos and scored on others.

import { join } from 'node:path';
import { build } from 'esbuild';
import { FLOWERS, listFlowers } from '../../tests/support/flowers.js';
import { ROOT } from '../../tests/support/paths.js';
import { inChromium } from '../in-chromium.js';

const PHOTOS = 20;

function spreadOver(split) {
  const all = listFlowers(split);
  return Array.from({ length: PHOTOS }, (_, index) => all[Math.floor((index * all.length) / PHOTOS)].path);
}

export default async function () {
  const outdir = join(ROOT, 'build/bench/super-resolution');
  const entryPoints = ['patches.ts', 'upscaler.ts'].map((file) => join(ROOT, 'examples/super-resolution', file));
  await build({ entryPoints, outdir });
  const { bilinear, learned } = await inChromium(
    'super-resolution.js',
    { training: spreadOver('train'), heldOut: spreadOver('test') },
    { mounts: { '/example': outdir, '/flowers': FLOWERS } },
  );
  return [
    { name: `bilinear, PSNR in dB on ${PHOTOS} held-out photos`, value: bilinear },
    { name: `learned from ${PHOTOS} other photos`, value: learned, target: 'more than bilinear' },
  ];
}
