import { engineInfo } from 'wasmtrain';
import 'wasmtrain/ui';
import { counted, find, messageOf } from './shell/dom.js';
import { showTabs } from './shell/tabs.js';

// What a tab does not explain itself, such as a browser that refuses storage, is still not silent.
addEventListener('unhandledrejection', ({ reason }) => (find(document, 'p#problem').textContent = messageOf(reason)));

// A tab is a folder beside photos/ and a line here.
showTabs([{ id: 'photos', title: 'Photos', load: () => import('./photos/index.js') }]);

const { threads, build } = await engineInfo();
const instructions = build.includes('relaxed') ? 'relaxed SIMD' : 'SIMD';
find(document, 'span#engine').textContent = `WebAssembly ${instructions} · ${counted(threads, 'thread')}`;
