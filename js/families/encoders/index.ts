import { familyFinder } from '../family.js';
import { bert } from './bert.js';
import { distilBert } from './distilbert.js';

export const encoderOf = familyFinder([bert, distilBert]);
