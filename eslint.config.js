import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import globals from 'globals';
import ts from 'typescript-eslint';

const forbidImports = (...patterns) => ({ 'no-restricted-imports': ['error', { patterns }] });

const DEMO = { regex: '^(\\.\\./)+demo/', message: 'Nothing depends on the demo.' };
const WEB = { regex: '^(\\.\\./)+web/', message: 'js/ reaches the browser through the Host interface.' };
const NODE = { regex: '^node:|^\\.\\.?/(.*/)?node/', message: 'Only js/node/ may depend on Node.' };
const INSIDES = {
  regex: '^(\\.\\./)+(js|web|src|dist|build)/',
  message: "Import the package by its name, 'wasmtrain'.",
};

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

  // Dependencies point one way: from demo/ to the package, and from web/ and js/node/ to js/.
  { files: ['{demo,examples}/**'], rules: forbidImports(INSIDES) },
  { files: ['web/**'], rules: { ...forbidImports(DEMO, NODE), 'no-restricted-globals': ['error', ...NODE_GLOBALS] } },
  { files: ['js/node/**'], rules: forbidImports(DEMO, WEB) },
  {
    files: ['js/**'],
    ignores: ['js/node/**'],
    rules: {
      ...forbidImports(DEMO, WEB, NODE),
      'no-restricted-globals': ['error', ...NODE_GLOBALS, ...BROWSER_GLOBALS],
    },
  },
);
