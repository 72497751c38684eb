import { defineConfig } from 'vite';
import { fleetProxy } from './proxy.js';

const { SUPERLINK = 'http://127.0.0.1:8000', WASMTRAIN_FASHION_MNIST = '/usr/share/datasets/fashion-mnist' } =
  process.env;

export default defineConfig({
  // The data's files stand in for what each device would hold.
  publicDir: WASMTRAIN_FASHION_MNIST,
  server: { host: '127.0.0.1' },
  plugins: [{ name: 'fleet-proxy', configureServer: (server) => void server.middlewares.use(fleetProxy(SUPERLINK)) }],
});
