import { expect, test } from 'vitest';
import { PROJECT_FILES, proposeCommands } from '../../src/plan/project.ts';

const LOOSE = 'npm install --no-package-lock';
const VENV = 'python3 -m venv .venv';
const PYTEST = '.venv/bin/python -m pytest';
const node = (scripts, fields = {}) => ({ 'package.json': JSON.stringify({ scripts, ...fields }) });
const locked = (scripts, fields) => ({
  ...node(scripts, { devDependencies: { a: '1' }, ...fields }),
  'package-lock.json': '',
});
const BUILD_AND_TEST = ['npm run build && npm test'];

test.each([
  ['a prepare script and no dependencies', node({ prepare: 'node b.js', test: 'node t.js' }), [LOOSE], ['npm test']],
  ['only optional dependencies', node({}, { optionalDependencies: { a: '1' } }), [LOOSE], []],
  ['tests that run on the build', node({ build: 'node b.js', test: 'node --test' }), [], BUILD_AND_TEST],
  [
    'an entry point that is built',
    locked({ build: 'tsc', test: 'jest' }, { main: './dist/a.js' }),
    ['npm ci'],
    BUILD_AND_TEST,
  ],
  [
    'CI that builds first',
    { ...locked({ build: 'tsc', test: 'jest' }), '.github/workflows/ci.yml': '- run: npm run build\n' },
    ['npm ci'],
    BUILD_AND_TEST,
  ],
  ['tests that compile the sources', locked({ build: 'vite build', test: 'vitest' }), ['npm ci'], ['npm test']],
  ['tests that build', locked({ build: 'a && b', pretest: 'npm run -s build', test: 'tap' }), ['npm ci'], ['npm test']],
  ['an install that builds', locked({ build: 'tsc', prepare: 'npm run build', test: 'tap' }), ['npm ci'], ['npm test']],
  ['only unit tests', locked({ 'test:unit': 'vitest' }), ['npm ci'], ['npm run test:unit']],
  [
    'a monorepo with no test script at its root',
    { ...node({ build: 'pnpm -r build' }), 'pnpm-workspace.yaml': '', 'a/package.json': '', 'a/a.test.ts': '' },
    ['pnpm install'],
    ['pnpm run build && pnpm -r test'],
  ],
  [
    "Playwright's own browsers",
    {
      ...locked({ test: 'npm run e2e', e2e: 'playwright test' }),
      'playwright.config.ts': "devices['Desktop Chrome']\n  // devices['Desktop Firefox'], channel: 'msedge'\n",
    },
    ['npm ci', 'npx playwright install chromium'],
    ['npm test'],
  ],
  [
    "Playwright with the machine's browser",
    { ...locked({ test: 'playwright test' }), 'playwright.config.js': "executablePath: '/usr/bin/chromium'" },
    ['npm ci'],
    ['npm test'],
  ],
  [
    'a dependency group for tests',
    { 'pyproject.toml': '[project]\n[dependency-groups]\ndev = ["ruff"]\ntests = ["pytest"]\n' },
    [VENV, ".venv/bin/pip install 'pip>=25.1'", '.venv/bin/pip install -e . --group tests pytest'],
    [PYTEST],
  ],
  [
    'a dependency group for tests, with uv',
    { 'pyproject.toml': '[dependency-groups]\ntest = ["pytest"]\n', 'uv.lock': '' },
    ['uv sync --frozen --group test'],
    ['uv run --no-sync pytest'],
  ],
  [
    'dependency groups that are not for tests, or not a plain name',
    { 'pyproject.toml': '[project]\n[dependency-groups]\ndev = ["ruff"]\n"a; b" = ["pytest"]\n' },
    [VENV, '.venv/bin/pip install -e . pytest'],
    [PYTEST],
  ],
  [
    'an optional Poetry group',
    { 'pyproject.toml': '[tool.poetry.group.test]\noptional = true\ndependencies = { pytest = "*" }\n' },
    ['POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --with test'],
    ['poetry run pytest'],
  ],
  [
    'extras in setup.cfg, and tests for unittest',
    { 'setup.py': '', 'setup.cfg': '[options.extras_require]\r\ntesting =\r\n  mock\r\n', 'tests/test_a.py': '' },
    [VENV, ".venv/bin/pip install -e '.[testing]' pytest"],
    [PYTEST],
  ],
  [
    'Django',
    { 'requirements.txt': 'django', 'manage.py': '' },
    [VENV, '.venv/bin/pip install -r requirements.txt'],
    ['.venv/bin/python manage.py test'],
  ],
  ['a stray Python test', { 'scripts/test_a.py': '' }, [], []],
  [
    'a Cargo workspace',
    { 'Cargo.toml': '[package]\n[workspace]\nmembers = ["a"]\n' },
    ['cargo fetch'],
    ['cargo test --workspace'],
  ],
  ['vendored Go modules', { 'go.mod': '', 'go.sum': '', 'vendor/modules.txt': '' }, [], ['go test ./...']],
])('commands for %s', (_, files, setup, checks) => {
  const readable = Object.entries(files).filter(([path]) => PROJECT_FILES.includes(path));
  expect(proposeCommands(new Map(readable), Object.keys(files))).toEqual({ setup, checks });
});
