import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { serveGit } from '../support/git-http.ts';
import { has } from '../support/programs.ts';
import {
  BRANCH,
  compose,
  deliver,
  dispatch,
  git,
  read,
  runFrom,
  setup,
  text,
  work,
  world,
  write,
} from './git-world.ts';

const TOKEN = 'dummy-token-0123456789';
const at = { branch: BRANCH };

async function served(root: string) {
  const server = await serveGit({ root, token: TOKEN, readToken: 'reader' });
  onTestFinished(server.close);
  return { ...server, remote: { url: `${server.url}/remote.git`, token: TOKEN } };
}

afterEach(() => vi.unstubAllEnvs());

describe('fetch', () => {
  test('sees new and deleted branches, and is never older than its call', async () => {
    const { clone, bare, push } = world({ a: 'a' });
    const copy = clone();
    git(bare, 'branch', 'old', 'main');
    expect([...(await copy.fetch()).heads.keys()]).toEqual(['main', 'old']);
    const early = copy.fetch();
    expect(copy.fetch()).toBe(early);
    await new Promise(setImmediate);
    git(bare, 'branch', '-m', 'old', 'old/new');
    const head = push({ a: 'b' });
    const { heads } = await copy.fetch();
    expect([[...heads.keys()], heads.get('main')]).toEqual([['main', 'old/new'], head]);
    await early;
  });

  test('heals stale locks and a half-made clone', async () => {
    const { clone, push, root } = world({ a: 'a' });
    write(root, { 'one/clone/config': 'half [', 'one/clone/refs/remotes/origin/main.lock': '' });
    const head = push({ a: 'b' });
    expect((await clone().fetch()).heads.get('main')).toBe(head);
  });

  test("finds the default branch where the remote's HEAD names none", async () => {
    const { clone, bare } = world({ a: 'a' }, 'develop');
    git(bare, 'symbolic-ref', 'HEAD', 'refs/heads/master');
    expect((await clone().fetch()).defaultBranch).toBe('develop');
  });

  test('names a wrong path, a shallow clone and a SHA-256 repository', async () => {
    const { clone, root, bare, push } = world({ a: 'a' });
    await expect(clone({ url: join(root, 'none') }).fetch()).rejects.toThrow('was not found');
    push({ a: 'b' });
    git(root, 'clone', '--depth=1', `file://${bare}`, 'shallow');
    await expect(clone({ url: join(root, 'shallow') }).fetch()).rejects.toThrow('--unshallow');
    git(root, 'init', '--object-format=sha256', 'wide');
    git(join(root, 'wide'), 'commit', '--allow-empty', '-m', 'First');
    await expect(clone({ url: join(root, 'wide') }).fetch()).rejects.toMatchObject({ code: 'unsupported' });
  });
});

describe('over HTTP', () => {
  test('the token works, in a setting or in the URL, and is written nowhere', async () => {
    const { root, open, clone, show, bare } = world({ a: 'a' });
    const { remote } = await served(root);
    await clone({ url: remote.url.replace('//', `//bot:${TOKEN}@`) }).checkAccess();
    expect(git(bare, 'for-each-ref', '--format=%(refname)')).toBe('refs/heads/main');
    await dispatch(await open(remote), { a: 'b' });
    expect(show('a')).toBe('b');
    const basic = Buffer.from(`x-access-token:${TOKEN}`).toString('base64');
    expect(spawnSync('grep', ['-r', '-e', TOKEN, '-e', basic, root]).status).toBe(1);
  });

  test('a wrong, missing or read-only token is named as the cause, with no prompt and no secret', async () => {
    const { root, clone } = world({ a: 'a' });
    const { url } = (await served(root)).remote;
    const inUrl = url.replace('//', '//bot:expired-token@');
    for (const remote of [{ url, token: 'expired-token' }, { url }, { url: inUrl }, { url, token: 'reader' }]) {
      const error = await clone(remote)
        .checkAccess()
        .catch((thrown) => thrown);
      expect(error).toMatchObject({ code: 'auth', message: expect.stringContaining('TEAM_GIT_TOKEN') });
      expect(error.message).not.toContain('expired-token');
    }
  });

  test('a remote that goes down leaves the push ready for a retry', async () => {
    const { root, open, show } = world({ a: 'a' });
    const first = await served(root);
    const repository = await open(first.remote);
    const { commit } = await compose(repository, await repository.start(at));
    await first.close();
    await expect(repository.push(commit, BRANCH)).rejects.toMatchObject({ code: 'unreachable' });
    expect(await (await open((await served(root)).remote)).push(commit, BRANCH)).toBe('pushed');
    expect(show('progress.md')).toBe('one');
  });

  test('a remote that goes silent is given up, and its connection closed', async () => {
    const sockets: Socket[] = [];
    const server = createServer((socket) => sockets.push(socket.resume()));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/remote.git`;
    await expect(world().clone({ url, stallMs: 300 }).fetch()).rejects.toMatchObject({ code: 'unreachable' });
    await expect.poll(() => sockets.every((socket) => socket.closed), { timeout: 30_000 }).toBe(true);
  });
});

test("an SSH remote is reached with the operator's own settings, and without the bot's secrets", async () => {
  const { root, bare, open, show } = world({ a: 'a' });
  const ssh = join(root, 'ssh');
  writeFileSync(ssh, `#!/bin/sh\nenv > ${root}/seen\nfor last; do :; done\nexec sh -c "$last"\n`, { mode: 0o755 });
  write(root, { '.gitconfig': `[core]\nsshCommand = ${ssh}\n[push]\ngpgSign = true\n` });
  vi.stubEnv('GIT_CONFIG_GLOBAL', join(root, '.gitconfig'));
  vi.stubEnv('SSH_AUTH_SOCK', join(root, 'agent'));
  vi.stubEnv('SLACK_BOT_TOKEN', 'dummy-secret');
  await dispatch(await open({ url: `git@git.example.com:${bare}` }), { a: 'b' });
  expect(show('a')).toBe('b');
  expect(read(root, 'seen')).toContain(`SSH_AUTH_SOCK=${root}/agent`);
  expect(read(root, 'seen')).not.toContain('dummy-secret');
});

describe('signing', () => {
  async function signedHistory(place: ReturnType<typeof world>, signing: { format: 'ssh' | 'openpgp'; key: string }) {
    const repository = await place.open({ signing });
    await deliver(repository, await repository.start(at), undefined, 'zero');
    place.push({ b: 'b' });
    await dispatch(repository, { a: 'b' });
    const log = execFileSync('git', ['log', '--format=%G? %s', `main..${BRANCH}`], { cwd: place.bare });
    expect(log.toString()).toBe(`G Do one\nG Merge main into ${BRANCH}\nG Record\n`);
  }

  test('with SSH covers code, merges and records', async () => {
    const place = world({ a: 'a' });
    const key = join(place.root, 'key');
    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
    write(place.root, { signers: `bot@example.com ${read(place.root, 'key.pub')}` });
    git(place.bare, 'config', 'gpg.ssh.allowedSignersFile', join(place.root, 'signers'));
    await signedHistory(place, { format: 'ssh', key });
  });

  test.skipIf(!has('gpg'))('with GPG covers them too', async () => {
    const place = world({ a: 'a' });
    const home = join(place.root, 'gnupg');
    mkdirSync(home, { mode: 0o700 });
    vi.stubEnv('GNUPGHOME', home);
    onTestFinished(() => void spawnSync('gpgconf', ['--homedir', home, '--kill', 'gpg-agent']));
    execFileSync('gpg', ['--batch', '--passphrase', '', '--quick-gen-key', 'bot@example.com', 'ed25519'], {
      stdio: 'pipe',
    });
    await signedHistory(place, { format: 'openpgp', key: 'bot@example.com' });
  });

  test('with a key that needs a passphrase fails at once, and says so', async () => {
    const { root, open } = world({ a: 'a' });
    const key = join(root, 'key');
    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', 'passphrase', '-f', key]);
    await expect(dispatch(await open({ signing: { format: 'ssh', key } }), { a: 'b' })).rejects.toThrow('signing key');
  });
});

describe.skipIf(!has('git-lfs'))('Git LFS', () => {
  function lfsWorld(files = {}) {
    const place = world();
    git(place.desk, 'lfs', 'install', '--local');
    write(place.desk, { '.gitattributes': '*.bin filter=lfs -text\n', 'old.bin': 'old content' });
    place.publish();
    write(place.desk, files);
    git(place.desk, 'lfs', 'uninstall', '--local');
    git(place.desk, 'add', '.gitattributes', ...Object.keys(files));
    git(place.desk, 'commit', '--allow-empty', '-m', 'More');
    git(place.desk, 'push', 'origin', 'main');
    const objects = () =>
      readdirSync(join(place.bare, 'lfs/objects'), { recursive: true, encoding: 'utf8' })
        .filter((path) => /\w{64}$/.test(path))
        .map((path) => read(place.bare, `lfs/objects/${path}`))
        .sort();
    return { ...place, objects };
  }

  test.for(['a path', 'HTTP'])('files are present, and approved changes reach %s from any machine', async (kind) => {
    const { root, open, show, objects } = lfsWorld();
    const remote = kind === 'HTTP' ? (await served(root)).remote : {};
    const repository = await open(remote);
    const start = await repository.start(at);
    const workspace = await repository.workspace('agent', start.commit);
    expect([read(workspace.folders.tree, 'old.bin'), (await workspace.snapshot()).commit]).toEqual([
      'old content',
      start.commit,
    ]);
    const undo = 'git status --short; echo mine > old.bin; git restore old.bin; cat old.bin';
    expect((await workspace.run(undo, runFrom(start))).output).toBe('old content');
    const draft = await work(repository, start.commit, { 'new.bin': 'draft' });
    const head = await work(repository, draft, { 'new.bin': 'new content' });

    const elsewhere = await open(remote, 'two');
    expect(read((await elsewhere.workspace('agent', head)).folders.tree, 'new.bin')).toBe('new content');
    await deliver(elsewhere, start, head);
    expect(show('new.bin')).toMatch(/^version .*\noid sha256:\w{64}\nsize 11$/);
    expect(objects()).toEqual(['new content', 'old content']);
  });

  test('a server that only the repository names is never used, and changes for it are refused', async () => {
    const sockets: Socket[] = [];
    const server = createServer((socket) => sockets.push(socket.destroy()));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/lfs`;
    const repository = await lfsWorld({ '.lfsconfig': `[lfs]\nurl = ${url}\n` }).open();
    const { commit } = await repository.start(at);
    const workspace = await repository.workspace('agent', commit);
    write(workspace.folders.tree, { 'new.bin': 'new content' });
    expect(await workspace.snapshot()).toMatchObject({ commit, undone: [{ path: 'new.bin' }] });
    expect(sockets).toEqual([]);
  });

  test('an object that the remote has lost stops nothing', async () => {
    const { open, bare, root } = lfsWorld();
    write(bare, { 'lfs/objects': null });
    const repository = await open((await served(root)).remote);
    const { commit } = await repository.start(at);
    const workspace = await repository.workspace('agent', commit);
    expect(read(workspace.folders.tree, 'old.bin')).toMatch(/^version /);
    expect((await workspace.snapshot()).commit).toBe(commit);
  });
});

describe('submodules', () => {
  function pin(place: ReturnType<typeof world>, links: Record<string, [url: string, commit: string]>) {
    const entries = Object.entries(links);
    const declared = entries.map(([path, [url]]) => `[submodule "${path}"]\npath = ${path}\nurl = ${url}\n`);
    write(place.desk, { '.gitmodules': declared.join('') });
    for (const [path, [, commit]] of entries) {
      mkdirSync(join(place.desk, path), { recursive: true });
      git(place.desk, 'update-index', '--add', '--cacheinfo', `160000,${commit},${path}`);
    }
    return place.publish();
  }

  async function opened() {
    const [main, library, inner, other] = ['main', 'library', 'inner', 'other'].map((name) => world({ name }));
    const headOf = (place: typeof main) => git(place.bare, 'rev-parse', 'main');
    const pinned = pin(library, { inner: [inner.bare, headOf(inner)] });
    const later = library.push({ name: 'later' });
    const relative = `../..${library.root.slice(library.root.lastIndexOf('/'))}/remote`;
    const links = (commit: string) =>
      pin(main, { 'vendor/lib': [relative, commit], other: [other.bare, headOf(other)] });
    links(pinned);
    const repository = await main.open({ submodules: [library.bare, inner.bare] });
    const start = await repository.start(at);
    const workspace = await repository.workspace('agent', start.commit);
    return { ...main, repository, start, workspace, dir: workspace.folders.tree, pinned, bump: () => links(later) };
  }

  test('are present at their pinned commits, where the operator allows them', async () => {
    const { repository, start, dir, bare, pinned, bump } = await opened();
    expect([read(dir, 'vendor/lib/name'), read(dir, 'vendor/lib/inner/name')]).toEqual(['library', 'inner']);
    expect(readdirSync(join(dir, 'other'))).toEqual([]);
    await deliver(repository, start, await work(repository, start.commit, { name: 'changed' }));
    expect(git(bare, 'rev-parse', `${BRANCH}:vendor/lib`)).toBe(pinned);
    bump();
    await repository.workspace('agent', (await repository.start(at)).commit);
    expect([read(dir, 'vendor/lib/name'), read(dir, 'vendor/lib/inner/name')]).toEqual(['later', 'inner']);
  });

  test('keep what setup builds in them', async () => {
    const { workspace, dir, start } = await opened();
    await workspace.setUp(
      setup('echo built > vendor/lib/out; echo patched > vendor/lib/name; touch other/out'),
      runFrom(start),
    );
    expect(await workspace.snapshot()).toMatchObject({ commit: start.commit, undone: [] });
    await workspace.restore(start.commit);
    const paths = ['vendor/lib/out', 'vendor/lib/name', 'other/out'];
    expect(paths.map((path) => read(dir, path))).toEqual(['built\n', 'patched\n', '']);
  });

  test('cannot be changed, removed or led out of the workspace', async () => {
    const { workspace, repository, dir, root } = await opened();
    write(dir, { 'vendor/lib/name': 'mine', 'vendor/lib/inner/new': 'x', 'other/new': 'x', name: 'changed' });
    const { undone, commit } = await workspace.snapshot();
    expect(undone.map(({ path }) => path)).toEqual(['other', 'vendor/lib', 'vendor/lib/inner']);
    expect([read(dir, 'vendor/lib/name'), existsSync(join(dir, 'other/new'))]).toEqual(['library', false]);
    expect(text(await repository.read(commit, 'name'))).toBe('changed');
    write(dir, { 'vendor/lib/name': 'mine' });
    expect(await workspace.snapshot(['vendor/lib/name'])).toMatchObject({ undone: [{ path: 'vendor/lib' }] });

    mkdirSync(join(root, 'outside'));
    write(dir, { vendor: null });
    symlinkSync(join(root, 'outside'), join(dir, 'vendor'));
    expect((await workspace.snapshot()).commit).toBe(commit);
    expect([readdirSync(join(root, 'outside')), read(dir, 'vendor/lib/inner/name')]).toEqual([[], 'inner']);
  });
});
