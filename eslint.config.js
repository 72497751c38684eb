import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import globals from 'globals';
import ts from 'typescript-eslint';

const NODE_GLOBALS = ['Buffer', 'process', 'require', 'setImmediate'];
const BROWSER_GLOBALS = ['Worker', 'caches', 'createImageBitmap', 'indexedDB', 'location', 'navigator', 'self'];

export default defineConfig(
  globalIgnores(['.cache', 'build', '**/dist']),
  js.configs.recommended,
  { rules: { eqeqeq: ['error', 'always', { null: 'ignore' }], 'no-var': 'error', 'prefer-const': 'error' } },

  // Tests and benchmarks run in Node, and hold functions that run in a page.
  { files: ['**/*.{js,mjs}'], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  { files: ['tests/**'], languageOptions: { globals: { ...globals.jest, sample: 'readonly', wasmtrain: 'readonly' } } },

  { files: ['**/*.ts'], extends: [ts.configs.recommended] },
  {
    files: ['{js,web,scripts,demo}/**/*.ts', 'examples/super-resolution/*.ts'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
      // The core's exports are plain functions, and are passed around as such.
      '@typescript-eslint/unbound-method': 'off',
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
    },
  },

  {
    files: ['{js,web,demo,examples,scripts}/**/*.{js,ts}'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector: 'VariableDeclarator[id.type="ArrayPattern"] > ArrayExpression.init:not(:has(> SpreadElement))',
          message: 'Declare one name at a time.',
        },
      ],
    },
  },

  // Nothing reaches its surroundings by a global that only the other host has.
  { files: ['web/**'], rules: { 'no-restricted-globals': ['error', ...NODE_GLOBALS] } },
  {
    files: ['js/**'],
    ignores: ['js/node/**'],
    rules: { 'no-restricted-globals': ['error', ...NODE_GLOBALS, ...BROWSER_GLOBALS] },
  },
);
