import { useHost } from '../js/host.js';
import { webHost } from './host.js';

useHost(webHost);

export * from '../js/index.js';
