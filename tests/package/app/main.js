import { visit } from './job.js';

const output = document.querySelector('output');
visit({ ...output.dataset }).then((report) => (output.textContent = report));
