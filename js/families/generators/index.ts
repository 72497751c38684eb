import { familyFinder } from '../family.js';
import { gpt2 } from './gpt2.js';
import { llama } from './llama.js';

export const familyOf = familyFinder([gpt2, llama]);
