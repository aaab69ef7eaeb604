import { posix } from 'node:path';
import { z } from 'zod';
import { type Commands, NO_COMMANDS, type Project } from './root-files.ts';
import { stringsAt } from './toml.ts';

const PLAYWRIGHT_CONFIGS = ['ts', 'js', 'mts', 'mjs', 'cjs'].map((ending) => `playwright.config.${ending}`);
const WORKFLOWS = ['ci', 'CI', 'test', 'tests', 'main', 'node.js', 'nodejs'].flatMap((name) =>
  ['yml', 'yaml'].map((ending) => `.github/workflows/${name}.${ending}`),
);
export const NODE_FILES = ['package.json', ...PLAYWRIGHT_CONFIGS, ...WORKFLOWS];

const INSTALL_SCRIPTS = ['preinstall', 'install', 'postinstall', 'prepublish', 'preprepare', 'prepare', 'postprepare'];
/** These compile the sources themselves. */
const SOURCE_RUNNER = /\b(?:vitest|jest|react-scripts|ng|karma|tsx|ts-node|playwright|cypress|bun test)\b/;
const TEST_FILE = /\.(?:test|spec)\.[cm]?[jt]sx?$|(?:^|\/)(?:tests?|__tests__)\//;

const table = z.record(z.string(), z.unknown()).catch({});
const manifestSchema = z.looseObject({
  packageManager: z.string().catch(''),
  scripts: table,
  dependencies: table,
  devDependencies: table,
  optionalDependencies: table,
  peerDependencies: table,
});
type Manifest = z.infer<typeof manifestSchema>;

export function readManifest(text: string): Manifest | undefined {
  try {
    return manifestSchema.parse(JSON.parse(text.trimStart()));
  } catch {
    return undefined;
  }
}

function packageManager({ has }: Project, manifest: Manifest) {
  const berry = has('.yarnrc.yml') || /^yarn@(?!1\.)/.test(manifest.packageManager);
  const tools = [
    {
      name: 'pnpm',
      locks: ['pnpm-lock.yaml'],
      locked: 'pnpm install --frozen-lockfile',
      loose: 'pnpm install',
      exec: 'pnpm exec',
      testAll: 'pnpm -r test',
    },
    {
      name: 'yarn',
      locks: ['yarn.lock'],
      locked: `yarn install ${berry ? '--immutable' : '--frozen-lockfile'}`,
      // With CI=true, Berry refuses to write a lock file.
      loose: berry ? 'yarn install --no-immutable' : 'yarn install',
      exec: 'yarn',
      testAll: berry ? 'yarn workspaces foreach --all run test' : 'yarn workspaces run test',
    },
    {
      name: 'bun',
      locks: ['bun.lock', 'bun.lockb'],
      locked: 'bun install --frozen-lockfile',
      loose: 'bun install',
      exec: 'bunx',
      testAll: "bun run --filter '*' test",
    },
  ];
  const npm = {
    name: 'npm',
    locks: ['package-lock.json', 'npm-shrinkwrap.json'],
    locked: 'npm ci',
    loose: 'npm install --no-package-lock',
    exec: 'npx',
    testAll: 'npm test --workspaces --if-present',
  };
  return (
    [...tools, npm].find(({ name }) => manifest.packageManager.startsWith(`${name}@`)) ??
    tools.find(({ locks }) => locks.some(has)) ??
    tools.find(({ name }) => name === 'pnpm' && has('pnpm-workspace.yaml')) ??
    npm
  );
}

export function nodeCommands(project: Project): Commands {
  const { text, has, paths } = project;
  const manifest = readManifest(text('package.json'));
  if (!manifest) return NO_COMMANDS;
  const { scripts, dependencies, devDependencies, optionalDependencies, peerDependencies } = manifest;
  const tool = packageManager(project, manifest);
  const hasWorkspaces =
    manifest.workspaces !== undefined ||
    (has('pnpm-workspace.yaml') && paths.some((path) => path.endsWith('/package.json')));
  const needsInstall =
    Object.keys({ ...dependencies, ...devDependencies, ...optionalDependencies, ...peerDependencies }).length > 0 ||
    INSTALL_SCRIPTS.some((name) => scriptOf(manifest, name)) ||
    hasWorkspaces ||
    has('pnpm-workspace.yaml') ||
    has('binding.gyp');

  const script = ['test', 'test:ci', 'test:unit'].find(
    (name) => !/^$|no test specified/.test(scriptOf(manifest, name)),
  );
  const steps = script ? expand(manifest, script) : '';
  // `bun test` is Bun's own runner, not the script.
  const own = script && (script === 'test' && tool.name !== 'bun' ? `${tool.name} test` : `${tool.name} run ${script}`);
  const test = own ?? (hasWorkspaces && paths.some((path) => TEST_FILE.test(path)) ? tool.testAll : undefined);
  const build =
    scripts.build && needsBuild(project, manifest, steps, hasWorkspaces) ? `${tool.name} run build && ` : '';
  const browsers = playwrightBrowsers(project, steps);
  return {
    setup: [
      ...(needsInstall ? [tool.locks.some(has) ? tool.locked : tool.loose] : []),
      ...(needsInstall && browsers.length > 0 ? [`${tool.exec} playwright install ${browsers.join(' ')}`] : []),
    ],
    // One command, as each check starts without the files that the previous one built.
    checks: test ? [build + test] : [],
  };
}

function scriptOf({ scripts }: Manifest, name: string): string {
  const script = scripts[name];
  return typeof script === 'string' ? script.trim() : '';
}

/** The text of a script, of its `pre` script, and of the scripts that those run. */
function expand(manifest: Manifest, first: string): string {
  const names = new Set([first]);
  const texts: string[] = [];
  for (const name of names) {
    for (const text of [scriptOf(manifest, `pre${name}`), scriptOf(manifest, name)]) {
      texts.push(text);
      for (const [call] of text.matchAll(/\b(?:npm|pnpm|yarn|bun|node --run|run-[sp]|npm-run-all)\b[^&|;]*/g)) {
        for (const word of call.split(/[\s"']+/)) if (scriptOf(manifest, word)) names.add(word);
      }
    }
  }
  return texts.filter(Boolean).join('\n');
}

/** CI builds before it tests. The build is skipped where the tests or the install run it, or do not need it. */
function needsBuild({ text, has, paths }: Project, manifest: Manifest, test: string, hasWorkspaces: boolean): boolean {
  const build = scriptOf(manifest, 'build');
  const runsBuild = (steps: string) => steps.split('\n').some((step) => `${step} && `.startsWith(`${build} && `));
  if (!build || /--watch\b(?!=false)/.test(build)) return false;
  if ([test, expand(manifest, 'prepare'), expand(manifest, 'postinstall')].some(runsBuild)) return false;
  const entries = stringsAt(manifest, 'main', 'module', 'bin', 'bin.*', 'exports', 'exports.*', 'exports.*.*');
  const isMissing = (entry: string) => {
    const stem = posix.normalize(entry).replace(/\*.*/, '');
    return !has(stem) && !paths.some((path) => path.startsWith(stem));
  };
  return (
    hasWorkspaces ||
    !SOURCE_RUNNER.test(test) ||
    entries.some(isMissing) ||
    /\b(?:dist|build|out)\//.test(test) ||
    WORKFLOWS.some((file) => /\b(?:npm run|(?:pnpm|yarn)(?: run)?|bun run) build(?![\w:-])/.test(text(file)))
  );
}

/** Those that Playwright has to download. A project that names the machine's own browser needs none. */
function playwrightBrowsers({ text, has }: Project, test: string): string[] {
  const call = /\bplaywright test\b[^&|;\n]*/.exec(test)?.[0];
  const config = text(PLAYWRIGHT_CONFIGS.find(has) ?? '').replace(/^[ \t]*\/\/.*/gm, '');
  if (!call || /\bplaywright install\b/.test(test) || /\bexecutablePath\b/.test(config)) return [];
  const chosen = call.match(/--project[= ]\S+/g)?.join(' ');
  if (!chosen && /\bchannel:/.test(config) && !/\bname: *["']chromium/i.test(config)) return [];
  const named = Object.entries({ chromium: /chrom/i, firefox: /firefox/i, webkit: /webkit|safari|iphone/i })
    .filter(([, pattern]) => pattern.test(chosen ?? config))
    .map(([browser]) => browser);
  return named.length > 0 ? named : ['chromium'];
}
