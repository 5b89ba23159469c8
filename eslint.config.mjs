import js from '@eslint/js';
import globals from 'globals';

const page = 'internal/output/export/html/web/**';

export default [
  js.configs.recommended,
  { rules: { eqeqeq: 'error', 'no-var': 'error', 'prefer-const': 'error' } },
  { ignores: [page], languageOptions: { globals: globals.node } },
  { files: ['**/*.js'], ignores: [page], languageOptions: { sourceType: 'commonjs' } },
  {
    files: [page + '/*.js'],
    languageOptions: { globals: globals.browser },
    rules: {
      'no-eval': 'error',
      'no-new-func': 'error',
      // Names from a recording must stay text.
      'no-restricted-properties': ['error', ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({ property }))],
    },
  },
];
