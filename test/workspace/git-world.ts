import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import { Environments } from '../../src/workspace/environment/environments.ts';
import { Clone, type Remote } from '../../src/workspace/git/clone.ts';
import type { Edit, Repository, Start } from '../../src/workspace/repository.ts';
import { openRepository } from '../../src/workspace/repository.ts';
import { startSandbox } from '../../src/workspace/sandbox/bubblewrap.ts';

vi.setConfig({ testTimeout: 60_000 });

type Files = Record<string, string | Uint8Array | null>;

export const BRANCH = 'team/plan';
const ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_AUTHOR_NAME: 'member',
  GIT_AUTHOR_EMAIL: 'member@example.com',
  GIT_COMMITTER_NAME: 'member',
  GIT_COMMITTER_EMAIL: 'member@example.com',
};

export const RUN = { timeoutMs: 30_000, signal: new AbortController().signal, hosts: [], ports: [], env: {} };
/** For commands in a workspace that starts at `start`. */
export const runFrom = ({ base, baseBranch }: Start, changes = {}) => ({
  ...RUN,
  branches: { own: BRANCH, base: baseBranch, baseCommit: base },
  ...changes,
});
export const setup = (command: string, key = 'one') => ({ commands: [command], key });

let sandbox: ReturnType<typeof startSandbox> | undefined;

/** The sandbox is started once, by the first test that needs one, as its sessions are closed with their tests. */
export async function machine(root: string, budgetMb = 1000) {
  sandbox ??= startSandbox({ hidden: [], ownPorts: [] });
  const shared = await sandbox;
  const sessions = [];
  const environments = new Environments(join(root, 'environments'), budgetMb);
  onTestFinished(async () => void (await Promise.all([environments.stop(), ...sessions.map((one) => one.close())])));
  const open = async (options) => sessions[sessions.push(await shared.open(options)) - 1];
  return { environments, sandbox: { limits: shared.limits, confine: shared.confine.bind(shared), open } };
}

export function git(cwd: string, ...args: string[]) {
  return execFileSync('git', args, { cwd, env: ENV, encoding: 'utf8', stdio: 'pipe' }).trim();
}

export function write(dir: string, files: Files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    if (content === null) rmSync(join(dir, path), { recursive: true });
    else writeFileSync(join(dir, path), content);
  }
}

export const read = (dir: string, path: string) => readFileSync(join(dir, path), 'utf8');
export const text = (bytes: Uint8Array | undefined) => bytes && Buffer.from(bytes).toString();
export const lines = (count: number, word = 'line') =>
  Array.from({ length: count }, (_, index) => `${word} ${index}\n`).join('');

/** Adds a line to a record, once. */
export function record(line: string, path = 'progress.md'): Edit {
  return { path, change: (current) => addLines(current, Buffer.from(line)) };
}

function addLines(theirs: Uint8Array | undefined, ours: Uint8Array) {
  const all = new Set(`${text(theirs) ?? ''}\n${text(ours)}`.split('\n').filter(Boolean));
  return Buffer.from(`${[...all].join('\n')}\n`);
}

/** A bare remote, a person's clone of it, and any number of machines that share one pack store. */
export function world(files?: Files, defaultBranch = 'main') {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'git-test-')));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  const bare = join(root, 'remote.git');
  const desk = join(root, 'desk');
  git(root, 'init', '--bare', '-b', defaultBranch, bare);
  git(root, 'init', '-b', defaultBranch, desk);
  git(desk, 'remote', 'add', 'origin', bare);

  const stored: { id: number; pack: Uint8Array }[] = [];
  const packs = {
    save: async (pack: Uint8Array) => stored.push({ id: stored.length + 1, pack }),
    after: async (id: number) => stored.slice(id),
  };
  const clone = (remote: Partial<Remote> = {}, machine = 'one') =>
    new Clone(join(root, machine, 'clone'), {
      url: bare,
      author: { name: 'Bot', email: 'bot@example.com' },
      submodules: [],
      ...remote,
    });
  const open = async (remote: Partial<Remote> = {}, name = 'one') =>
    openRepository(clone(remote, name), join(root, name, 'run'), {
      ...(await machine(join(root, name))),
      records: ['task_plan.md', 'progress.md', 'docs/notes/progress.md', '.omc/'],
      mergeRecord: (_path, theirs, ours) => addLines(theirs, ours),
      packs,
    });
  const publish = (message = 'Change') => {
    git(desk, 'add', '-A');
    git(desk, 'commit', '--allow-empty', '-m', message);
    git(desk, 'push', 'origin', 'HEAD');
    return git(desk, 'rev-parse', 'HEAD');
  };
  const visit = (branch: string) => {
    git(desk, 'fetch', '--prune', 'origin');
    git(desk, 'checkout', '-B', branch, `origin/${branch}`);
  };
  const push = (changes: Files, branch = defaultBranch) => {
    visit(branch);
    write(desk, changes);
    return publish();
  };
  const squash = (message = 'Squashed') => {
    visit(defaultBranch);
    git(desk, 'merge', '--squash', `origin/${BRANCH}`);
    return publish(message);
  };
  if (files) {
    write(desk, files);
    publish('First');
  }
  const show = (path: string, branch = BRANCH) => git(bare, 'show', `${branch}:${path}`);
  return { root, bare, desk, stored, packs, clone, open, publish, visit, push, squash, show };
}

/** An agent's work: the snapshot after these files were written. */
export async function work(repository: Repository, from: string, files: Files, name = 'agent') {
  const workspace = await repository.workspace(name, from);
  write(workspace.folders.tree, files);
  return (await workspace.snapshot()).commit;
}

export function compose(repository: Repository, start: Start, head?: string, key = 'one') {
  const trailers: [string, string][] = [['Approved-by', 'member']];
  const code = head ? { head, key, message: `Do ${key}`, trailers } : undefined;
  return repository.compose({ branch: BRANCH, start, code, records: [record(key)], recordMessage: 'Record' });
}

export async function deliver(repository: Repository, start: Start, head?: string, key = 'one') {
  const composed = await compose(repository, start, head, key);
  if (composed.kind !== 'ready') throw new Error(`Expected something to push, got ${JSON.stringify(composed)}`);
  expect(await repository.push(composed.commit, BRANCH)).toBe('pushed');
  return composed;
}

/** A whole dispatch. */
export async function dispatch(repository: Repository, files: Files, key = 'one') {
  const start = await repository.start({ branch: BRANCH });
  return deliver(repository, start, await work(repository, start.commit, files), key);
}
