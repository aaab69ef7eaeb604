import { posix } from 'node:path';
import { z } from 'zod';

const MAKEFILES = ['GNUmakefile', 'makefile', 'Makefile'];
const REQUIREMENTS = ['requirements.txt', 'requirements-dev.txt', 'requirements-test.txt', 'dev-requirements.txt'];
const PYTHON_FILES = ['pyproject.toml', 'setup.py', 'setup.cfg', 'tox.ini', ...REQUIREMENTS];

/** The root files whose content `proposeCommands` wants. */
export const PROJECT_FILES = ['package.json', ...MAKEFILES, ...PYTHON_FILES];

type Commands = { setup: string[]; checks: string[] };
type Project = { text: (file: string) => string; has: (file: string) => boolean; paths: string[] };
const NOTHING: Commands = { setup: [], checks: [] };

/** The install and test commands that a repository's root files declare, for each language that it has. */
export function proposeCommands(contents: Map<string, string>, paths: string[]): Commands {
  const known = new Set([...paths, ...contents.keys()]);
  const project: Project = { text: (file) => contents.get(file) ?? '', has: (file) => known.has(file), paths };
  const node = nodeCommands(project);
  const others = [pythonCommands(project), rustCommands(project), goCommands(project)];
  const setup = [node, ...others].flatMap((commands) => commands.setup);

  const makefile = project.text(MAKEFILES.find(project.has) ?? '');
  const target = ['test', 'check'].find((name) => new RegExp(`^${name}[ \\t]*:(?!:?=)`, 'm').test(makefile));
  if (!target) return { setup, checks: [node, ...others].flatMap((commands) => commands.checks) };
  // A Makefile's target says how the authors test, so it replaces what is only a language's habit.
  const make = `${setup.includes(CREATE_VENV) || project.has('uv.lock') || project.has('poetry.lock') ? 'PATH="$PWD/.venv/bin:$PATH" ' : ''}make ${target}`;
  const wrapsNode = /\b(?:npm|pnpm|yarn|bun) (?:run )?test\b/.test(makefile);
  return { setup, checks: wrapsNode ? [make] : [...node.checks, make] };
}

const table = z.record(z.string(), z.unknown()).catch({});
const manifestSchema = z.object({
  packageManager: z.string().catch(''),
  scripts: table,
  dependencies: table,
  devDependencies: table,
  workspaces: z.unknown().optional(),
});

export function readManifest(text: string): z.infer<typeof manifestSchema> | undefined {
  try {
    return manifestSchema.parse(JSON.parse(text.trimStart()));
  } catch {
    return undefined;
  }
}

function nodeCommands({ text, has }: Project): Commands {
  const manifest = readManifest(text('package.json'));
  if (!manifest) return NOTHING;
  const berry = has('.yarnrc.yml') || /^yarn@(?!1\.)/.test(manifest.packageManager);
  const tools = [
    { name: 'pnpm', locks: ['pnpm-lock.yaml'], locked: 'pnpm install --frozen-lockfile', loose: 'pnpm install' },
    {
      name: 'yarn',
      locks: ['yarn.lock'],
      locked: `yarn install ${berry ? '--immutable' : '--frozen-lockfile'}`,
      loose: 'yarn install',
    },
    { name: 'bun', locks: ['bun.lock', 'bun.lockb'], locked: 'bun install --frozen-lockfile', loose: 'bun install' },
  ];
  const npm = {
    name: 'npm',
    locks: ['package-lock.json', 'npm-shrinkwrap.json'],
    locked: 'npm ci',
    loose: 'npm install --no-package-lock',
  };
  const tool =
    [...tools, npm].find(({ name }) => manifest.packageManager.startsWith(`${name}@`)) ??
    tools.find(({ locks }) => locks.some(has)) ??
    npm;
  const needsInstall =
    Object.keys({ ...manifest.dependencies, ...manifest.devDependencies }).length > 0 ||
    manifest.workspaces !== undefined ||
    has('pnpm-workspace.yaml');
  const { test } = manifest.scripts;
  const hasTests = typeof test === 'string' && test.trim() !== '' && !/no test specified/.test(test);
  return {
    setup: needsInstall ? [tool.locks.some(has) ? tool.locked : tool.loose] : [],
    // `bun test` is Bun's own runner, not the script.
    checks: hasTests ? [tool.name === 'bun' ? 'bun run test' : `${tool.name} test`] : [],
  };
}

const CREATE_VENV = 'python3 -m venv .venv';

function pythonCommands({ text, has, paths }: Project): Commands {
  const pyproject = text('pyproject.toml');
  const usesPytest =
    PYTHON_FILES.some((file) => /\bpytest\b/.test(text(file))) ||
    has('pytest.ini') ||
    paths.some((path) => /^(?:tests?\/)?conftest\.py$/.test(path));
  const withPytest = (setup: string[], pytest: string) => ({ setup, checks: usesPytest ? [pytest] : [] });
  const extras = /^\[project\.optional-dependencies\][^[]*(?:\[(?!project|tool|build|dependency)[^[]*)*/m.exec(
    pyproject,
  )?.[0];
  const extra = ['test', 'tests', 'testing', 'dev'].find((name) => new RegExp(`^${name} *=`, 'm').test(extras ?? ''));

  if (has('uv.lock'))
    return withPytest([`uv sync --frozen${extra ? ` --extra ${extra}` : ''}`], 'uv run --no-sync pytest');
  if (has('poetry.lock') || /^\[tool\.poetry\]/m.test(pyproject)) {
    return withPytest(['POETRY_VIRTUALENVS_IN_PROJECT=true poetry install'], 'poetry run pytest');
  }
  const isPackage = has('setup.py') || /^\[(?:project|build-system)\]/m.test(pyproject);
  const packages = [
    ...REQUIREMENTS.filter(has).map((file) => `-r ${file}`),
    ...(isPackage ? [extra ? `-e '.[${extra}]'` : '-e .'] : []),
    ...(usesPytest ? ['pytest'] : []),
  ];
  if (packages.length === 0) return NOTHING;
  return withPytest([CREATE_VENV, `.venv/bin/pip install ${packages.join(' ')}`], '.venv/bin/python -m pytest');
}

function rustCommands({ has }: Project): Commands {
  if (!has('Cargo.toml')) return NOTHING;
  return { setup: [has('Cargo.lock') ? 'cargo fetch --locked' : 'cargo fetch'], checks: ['cargo test'] };
}

function goCommands({ has }: Project): Commands {
  return has('go.mod') ? { setup: has('go.sum') ? ['go mod download'] : [], checks: ['go test ./...'] } : NOTHING;
}

const SETUP_INPUT =
  /^(?:package(?:-lock)?\.json|npm-shrinkwrap\.json|pnpm-(?:lock|workspace)\.yaml|bun\.lockb?|yarn\.lock|\.npmrc|\.yarnrc(?:\.yml)?|pyproject\.toml|setup\.(?:py|cfg)|(?:uv|poetry|pdm)\.lock|(?:Pipfile|Gemfile)(?:\.lock)?|[\w.-]*requirements[\w.-]*\.txt|Cargo\.(?:toml|lock)|go\.(?:mod|sum|work)|composer\.(?:json|lock))$/;

/** Lock files and manifests, at any depth: setup runs again when one changes. */
export function isSetupInput(path: string): boolean {
  return SETUP_INPUT.test(posix.basename(path)) || /(?:^|\/)requirements\/[^/]+\.txt$/.test(path);
}
