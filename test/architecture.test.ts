import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { expect, test } from 'vitest';
import { parseAst } from 'vitest/node';

const ROOT = new URL('../', import.meta.url);
/** Files are named from src, and the playground's from the root. */
const pathOf = (file) => (file.startsWith('playground/') ? file : `src/${file}`);

/** The other folders that each folder may import. Files at the top of src wire them together. */
const MAY_IMPORT = {
  plan: [],
  pipeline: ['plan'],
  workspace: [],
  agent: ['plan', 'workspace'],
  forge: [],
  store: ['plan', 'pipeline'],
  runs: ['plan', 'pipeline', 'workspace', 'agent', 'forge', 'store'],
  slack: ['runs', 'store', 'plan', 'pipeline'],
  playground: [],
};
const PURE = ['plan', 'pipeline'];
/** All that the pure folders may import from outside. */
const WITHOUT_IO = /^(node:(crypto|path)|@exodus\/bytes\/.*|gray-matter|markdown-it|picomatch|smol-toml|yaml|zod)$/;
/** Each outside system is reached from one place. */
const OWNERS = [
  [/^@slack\//, 'slack/'],
  [/^(kysely|pg|pg-boss|better-sqlite3)(\/|$)/, 'store/'],
  [/^@octokit\//, 'forge/github/'],
  [/^@anthropic-ai\/sdk/, 'agent/anthropic/'],
  [/^@modelcontextprotocol\//, 'agent/mcp/'],
  [/^@anthropic-ai\/sandbox-runtime/, 'workspace/'],
  [/^simple-git$/, 'workspace/git/git-starter.ts'],
];

/** Undefined at the top of src, which includes config/ and cli/. */
const folderOf = (file) => (file.includes('/') && !/^(config|cli)\//.test(file) ? file.split('/')[0] : undefined);

function importsIn(node) {
  if (typeof node !== 'object' || node === null) return [];
  const specifier = node.source?.value;
  if (typeof specifier === 'string') return [{ specifier, dynamic: node.type === 'ImportExpression' }];
  return Object.values(node).flatMap(importsIn);
}

function isAllowed(file, { specifier, dynamic }) {
  const from = folderOf(file);
  if (!specifier.startsWith('.')) {
    if (from === 'playground' && specifier === '@anthropic-ai/sdk') return true;
    if (PURE.includes(from)) return WITHOUT_IO.test(specifier);
    return OWNERS.every(([name, owner]) => !name.test(specifier) || file.startsWith(owner));
  }
  const target = posix.join(posix.dirname(pathOf(file)), specifier).replace(/^src\//, '');
  const to = folderOf(target);
  // The stand-in for the model judges the bot, so it shares no code with it.
  if (file.startsWith('playground/model/')) return target.startsWith('playground/model/');
  if (from === to) return true;
  if (to === 'playground') return file === 'cli.ts' && dynamic;
  if (from === undefined) return true;
  if (to === undefined) return posix.dirname(file) === 'playground';
  return MAY_IMPORT[from]?.includes(to);
}

function forbiddenImports(file, source) {
  return importsIn(parseAst(source, { lang: posix.extname(file).slice(1) }))
    .filter((imported) => !isAllowed(file, imported))
    .map(({ specifier }) => `${file} imports ${specifier}`);
}

const list = (folder) => readdirSync(new URL(folder, ROOT), { recursive: true }).filter((file) => /\.tsx?$/.test(file));
const files = [...list('src'), ...list('playground').map((file) => `playground/${file}`)];

test('every folder in src has a rule', () => {
  expect(files).toContain('pipeline/transition.ts');
  expect(files.filter((file) => folderOf(file) && !(folderOf(file) in MAY_IMPORT))).toEqual([]);
});

test('every import in src follows the rules', () => {
  expect(files.flatMap((file) => forbiddenImports(file, readFileSync(new URL(pathOf(file), ROOT), 'utf8')))).toEqual(
    [],
  );
});

test.each([
  ['plan/a.ts', "import type { A } from '../store/a.ts';"],
  ['pipeline/a.ts', "import { readFile } from 'node:fs/promises';"],
  ['slack/cards/a.ts', "export { a } from '../../agent/a.ts';"],
  ['plan/a.ts', "import { pino } from 'pino';"],
  ['store/a.ts', "type A = import('../runs/a.ts').A;"],
  ['runs/a.ts', "import '@slack/bolt';"],
  ['agent/a.ts', "import '@slack/bolt';"],
  ['health.ts', "import { sql } from 'kysely';"],
  ['workspace/a.ts', "import { simpleGit } from 'simple-git';"],
  ['runs/a.ts', "const load = () => import('../config.ts');"],
  ['cli.ts', "import { demo } from '../playground/demo.ts';"],
  ['app.ts', "await import('../playground/demo.ts');"],
  ['playground/slack/a.ts', "import { start } from '../../src/app.ts';"],
  ['playground/model/a.ts', "import { a } from '../a.ts';"],
])('the rules catch %s with %s', (file, source) => {
  expect(forbiddenImports(file, source)).toHaveLength(1);
});
