import { familyFinder } from '../family.js';
import { gemma3 } from './gemma3.js';
import { gpt2 } from './gpt2.js';
import { llama } from './llama.js';
import { qwen2 } from './qwen2.js';
import { qwen3 } from './qwen3.js';

export const FAMILIES = [gpt2, llama, qwen2, qwen3, gemma3];

export const familyOf = familyFinder(FAMILIES);
