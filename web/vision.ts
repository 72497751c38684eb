import './index.js';
import { useImageHost } from '../js/tasks/vision/image-host.js';
import { capture, snapshot } from './images.js';

useImageHost({ capture, snapshot });

export * from '../js/vision.js';
