import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const IDENTITY = { NAME: 'colleague', EMAIL: 'colleague@example.com' };
const env = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  ...Object.fromEntries(
    ['AUTHOR', 'COMMITTER'].flatMap((role) =>
      Object.entries(IDENTITY).map(([key, value]) => [`GIT_${role}_${key}`, value]),
    ),
  ),
};

const gitIn =
  (cwd) =>
  (...args) =>
    execFileSync('git', args, { cwd, env, encoding: 'utf8', stdio: 'pipe', maxBuffer: 2 ** 28 });

/** Differs whenever a branch has moved. */
function refsOf(dir) {
  const heads = join(dir, 'refs/heads');
  try {
    const files = readdirSync(heads, { recursive: true }).map((name) => join(heads, name));
    return [...files, join(dir, 'packed-refs')].map((file) => {
      const stats = statSync(file, { throwIfNoEntry: false });
      return stats?.isFile() && [file, readFileSync(file, 'utf8')];
    });
  } catch {
    // Git has renamed or removed a file under us.
    return randomUUID();
  }
}

/** A real bare repository, and a colleague's clone of it. A file whose content is null is deleted. */
export function makeRemote(root, files, defaultBranch = 'main') {
  const dir = join(root, 'remote.git');
  const cloneDir = join(root, 'colleague');
  gitIn(root)('init', '-q', '--bare', '-b', defaultBranch, dir);
  gitIn(root)('init', '-q', '-b', defaultBranch, cloneDir);
  const git = gitIn(dir);
  const colleague = gitIn(cloneDir);
  colleague('remote', 'add', 'origin', dir);

  // Tests poll the remote, and a process for each look would take the processor from the bot.
  const answers = new Map();
  function look(...args) {
    const key = JSON.stringify([refsOf(dir), args]);
    if (!answers.has(key)) answers.set(key, git(...args));
    return answers.get(key);
  }
  const branches = () => look('for-each-ref', '--format=%(refname:short)', 'refs/heads').split('\n').filter(Boolean);
  const list = (branch) =>
    branches().includes(branch) ? look('ls-tree', '-rz', '--name-only', branch).split('\0').filter(Boolean) : [];

  function commit(branch, changes, message = 'Change some files') {
    colleague('fetch', '-q', '--prune');
    const from = [branch, defaultBranch].find((name) => branches().includes(name));
    if (from) colleague('checkout', '-q', '-B', branch, `origin/${from}`);
    for (const [path, content] of Object.entries(changes)) {
      mkdirSync(dirname(join(cloneDir, path)), { recursive: true });
      if (content === null) rmSync(join(cloneDir, path));
      else writeFileSync(join(cloneDir, path), content);
    }
    colleague('add', '-A', '-f');
    colleague('commit', '-q', '-m', message);
    colleague('push', '-q', 'origin', `HEAD:refs/heads/${branch}`);
  }
  if (Object.keys(files).length > 0) commit(defaultBranch, files, 'Start');

  return {
    dir,
    cloneDir,
    git,
    colleague,
    commit,
    branches,
    list,
    read: (branch, path) => (list(branch).includes(path) ? look('show', `${branch}:${path}`) : undefined),
    /** Installs a hook, or removes it. */
    hook(name, script) {
      const path = join(dir, 'hooks', name);
      if (script === null) rmSync(path);
      else writeFileSync(path, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    },
  };
}
