import { defineConfig } from 'vite';

/** These let training use every core. `--mode plain` leaves them out, as a static host would. */
const ISOLATION_HEADERS = {
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Embedder-Policy': 'require-corp',
};

export default defineConfig(({ mode }) => ({
  // The built site then works in any folder of any host.
  base: './',
  server: { headers: mode === 'plain' ? {} : ISOLATION_HEADERS },
}));
