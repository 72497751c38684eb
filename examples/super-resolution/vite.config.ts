import { defineConfig } from 'vite';

export default defineConfig({
  base: './',
  // These let training use every core. The page also works without them, on one.
  server: { headers: { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' } },
});
