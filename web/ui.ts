// The public API of `wasmtrain/ui`. Importing it defines <training-panel>, and on a server does nothing.

// The panel shares code with the main entry, which this keeps in one chunk.
import './index.js';
import { TrainingPanel } from './panel/training-panel.js';

export type { TrainingPanelState, TrainingSnapshot } from './panel/status.js';
export type { TrainingControls, TrainingPanel } from './panel/training-panel.js';

declare global {
  interface HTMLElementTagNameMap {
    'training-panel': TrainingPanel;
  }
}

// A page may hold two copies of the package.
if (typeof customElements !== 'undefined' && !customElements.get('training-panel')) {
  customElements.define('training-panel', TrainingPanel);
}
