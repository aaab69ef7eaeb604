import { expect, test } from 'vitest';
import { needsReviewers } from '../../src/pipeline/review.ts';
import { expandScripts, sensitiveChanges } from '../../src/pipeline/sensitive-changes.ts';

test.each([
  ['src/auth/index.ts', '', 'auth'],
  ['src/OAuthClient.ts', '', 'auth'],
  ['src/oauth2.py', '', 'auth'],
  ['.env.production', '', 'secrets'],
  ['src/routes.ts', '-  requireAuth(request);', 'auth'],
  ['src/id.ts', "+import { randomUUID } from 'node:crypto';", 'crypto'],
  ['src/settings.py', '+key = os.environ["STRIPE_API_KEY"]', 'secrets'],
])('reviewers join for %s %s', (path, patch, topic) => {
  expect(needsReviewers([path], patch)).toContain(topic);
});

test('words that only look alike, and unchanged lines, bring no reviewers', () => {
  const patch = ' checkPassword(user);\n+const author = tokens.map(secretary);';
  expect(needsReviewers(['AUTHORS', 'src/design-tokens.ts'], patch)).toBeUndefined();
});

test('reviewers join above 20 files', () => {
  const paths = Array.from({ length: 21 }, (_, i) => `src/${i}.ts`);
  expect(needsReviewers(paths.slice(1), '')).toBeUndefined();
  expect(needsReviewers(paths, '')).toContain('21 files');
});

test.each([
  [{ path: '.github/workflows/ci.yml', status: 'added' }, 'CI runs it'],
  [{ path: '.claude/agents/reviewer.md', status: 'added' }, 'it instructs agents'],
  [{ path: 'web/AGENTS.md', status: 'modified' }, 'it instructs agents'],
  [{ path: 'scripts/verify.sh', status: 'modified' }, 'a check runs it'],
  [{ path: 'package.json', status: 'modified' }, 'it decides what the checks run'],
  [{ path: 'tests/conftest.py', status: 'added' }, 'it decides what the checks run'],
  [{ path: 'totals_test.go', status: 'deleted' }, 'an existing test was deleted'],
  [{ path: 'old/totals.txt', from: 'src/totals.test.ts', status: 'renamed' }, 'an existing test was renamed'],
  [{ path: 'test.js', status: 'modified' }, 'an existing test was modified'],
  [{ path: 'tools/lint.py', status: 'modified' }, 'a check may run it'],
  [{ path: 'test/totals.test.ts', status: 'added' }, undefined],
  [{ path: 'src/latest.ts', status: 'modified' }, undefined],
])('%o is pointed out: %s', (change, why) => {
  const found = sensitiveChanges([change], ['npm test && ./scripts/verify.sh']);
  expect(found).toEqual(why ? [{ path: change.path, why }] : []);
});

test('with no checks, tests are ordinary files', () => {
  expect(sensitiveChanges([{ path: 'test/a.test.ts', status: 'modified' }], [])).toEqual([]);
});

test('checks are followed through the scripts of package.json, and no further', () => {
  const scripts = {
    test: 'npm run test:unit',
    'test:unit': 'node run.js && npm test',
    pretest: 'tsc',
    start: 'node .',
    '//': ['A comment, as people write them here'],
  };
  expect(expandScripts(['npm test'], JSON.stringify({ scripts }))).toEqual([
    'npm test',
    scripts.test,
    'tsc',
    scripts['test:unit'],
  ]);
  expect(expandScripts(['npm test'], '{')).toEqual(['npm test']);
});
