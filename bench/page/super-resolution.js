import { cut } from '/example/patches.js';
import { compare, createUpscaler, train } from '/example/upscaler.js';

async function patchesOf(paths) {
  const patches = [];
  for (const path of paths) patches.push(...(await cut(await (await fetch(`/flowers/${path}`)).blob())));
  return patches;
}

export default async function ({ training, heldOut }) {
  const upscaler = await createUpscaler();
  await train(upscaler, await patchesOf(training));
  const { bilinear, learned } = await compare(upscaler, await patchesOf(heldOut));
  return { bilinear: bilinear.psnr, learned: learned.psnr };
}
