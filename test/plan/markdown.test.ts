import { expect, test } from 'vitest';
import { plainText } from '../../src/plan/markdown.ts';

test.each([
  ['Export it from shop/__init__.py', 'Export it from shop/__init__.py'],
  ['Add __main__.py and __tests__/a.js', 'Add __main__.py and __tests__/a.js'],
  ['Fix Cart.__eq__ and __hash__()', 'Fix Cart.__eq__ and __hash__()'],
  ['Make it __fast__. Then __Phase 2__', 'Make it fast. Then Phase 2'],
])('the underscores of a name are not bold in %s', (inline, plain) => {
  expect(plainText(inline)).toBe(plain);
});
