import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { runSetup } from '../../src/workspace/environment/setup.ts';
import { writeFile } from '../../src/workspace/paths.ts';
import { runSandboxed } from '../../src/workspace/sandbox/sandbox.ts';
import { listen, makePlace, patiently, put, runOptions, sandboxed, temporaryFolder } from './sandbox-fixture.ts';

const TOKEN = 'dummy/token+0123456789';

function setUp(place, commands, changes = {}, options = {}) {
  const setup = { commands, fingerprint: commands.join(), trusted: true, secrets: { TOKEN }, ...changes };
  return runSetup(place, setup, runOptions(options));
}

const outputOf = async (place, command) => (await runSandboxed(place, command, runOptions())).output;

/** A registry that wants the token, and a project that depends on its one package. */
async function privateRegistry() {
  const folder = temporaryFolder();
  put(folder, { 'package/package.json': '{"name":"sum","version":"1.0.0"}', 'package/index.js': 'exports.two = 2;' });
  const tarball = execFileSync('tar', ['-cz', 'package'], { cwd: folder });
  const downloads = [];
  const port = await listen(
    createServer((request, response) => {
      if (request.headers.authorization !== `Bearer ${TOKEN}`) return response.writeHead(401).end();
      downloads.push(request.url);
      return response.end(tarball);
    }),
  );
  const dependencies = { sum: '1.0.0' };
  const integrity = `sha512-${createHash('sha512').update(tarball).digest('base64')}`;
  const sum = { version: '1.0.0', resolved: `http://127.0.0.1:${port}/sum/-/sum-1.0.0.tgz`, integrity };
  const project = {
    '.npmrc': `registry=http://127.0.0.1:${port}/\n//127.0.0.1:${port}/:_authToken=\${TOKEN}\n`,
    'package.json': JSON.stringify({ dependencies, scripts: { test: 'node --test' } }),
    'package-lock.json': JSON.stringify({
      lockfileVersion: 3,
      packages: { '': { dependencies }, 'node_modules/sum': sum },
    }),
    'sum.test.js': "require('node:assert').equal(require('sum').two, 2);",
  };
  return { port, downloads, project };
}

test("npm ci && npm test work with a private registry, and an agent's tree installs from the cache with no token", async () => {
  const { port, downloads, project } = await privateRegistry();
  const { data, place, run } = await sandboxed();
  put(place.dir, project);
  expect(await setUp(place, ['npm ci'], {}, { ports: [port] })).toEqual({ ok: true });
  expect(await run('npm ci && npm test')).toMatchObject({ exitCode: 0, output: expect.stringContaining('pass 1') });

  const second = makePlace(data, 'second');
  put(second.dir, project);
  expect(await setUp(second, ['npm ci', 'npm test'], { trusted: false }, { ports: [port] })).toEqual({ ok: true });
  expect(downloads).toHaveLength(1);
});

test('the first failure stops setup, and its output has the secret in no spelling', async () => {
  const { place } = await sandboxed();
  const leak = `echo "plain $TOKEN"; node -p 'encodeURIComponent(process.env.TOKEN)'
    for user in a ab abc; do printf %s "$user:$TOKEN" | base64; done; exit 3`;
  const outcome = await setUp(place, ['touch one', leak, 'touch three']);
  expect(outcome).toMatchObject({ ok: false, command: leak, result: { exitCode: 3 } });
  expect(outcome.result.output).toMatch(/^plain \[redacted]\n\[redacted]\n(.{0,6}\[redacted].{0,4}\n){3}$/);
  expect(['one', 'three'].map((name) => existsSync(join(place.dir, name)))).toEqual([true, false]);
});

const SCATTER = `mkdir -p ~/.cache node_modules/.hidden
  for f in ~/.npmrc ~/.cache/entry $TMPDIR/log .npmrc 'node_modules/.hidden/a b'; do printf 'key=%s\\0' "$TOKEN" > "$f"; done
  chmod 444 .npmrc; printf %s "$KEY" > key.pem`;
const KEY = '-----BEGIN KEY-----\ndummy/token/of/a/key\n-----END KEY-----\n';
const search = (data) => execFileSync('sh', ['-c', `grep -rl dummy/token . || true`], { cwd: data }).toString();

test.each(['true', 'false'])(
  'after a setup that ends in `%s`, no secret is left on disk or in the environment',
  async (end) => {
    const { place, data } = await sandboxed();
    await setUp(place, [SCATTER, end], { secrets: { TOKEN, KEY } });
    expect(search(data)).toBe('');
    expect(await outputOf(place, 'set -u; echo "[$TOKEN]"; stat -c %a .npmrc; cat ~/.npmrc')).toBe(
      `[]\n444\nkey=${'*'.repeat(TOKEN.length)}\0`,
    );
  },
);

test('secrets are removed after an abort, and after a crash before anything else runs', async () => {
  const { place, data } = await sandboxed();
  const cancel = new AbortController();
  const running = setUp(place, [SCATTER, 'touch waiting; sleep 600'], {}, { signal: cancel.signal });
  await vi.waitFor(() => expect(existsSync(join(place.dir, 'waiting'))).toBe(true), patiently);
  const crashed = temporaryFolder();
  const copy = makePlace(crashed);
  for (const name of ['stateDir', 'dir', 'homeDir', 'tmpDir']) execFileSync('cp', ['-RT', place[name], copy[name]]);
  cancel.abort(new Error('cancelled'));
  await expect(running).rejects.toThrow('cancelled');
  expect(search(data)).toBe('');

  expect(search(crashed)).not.toBe('');
  await expect(outputOf(copy, 'cat .npmrc')).rejects.toThrow('Setup has to run again');
  expect(await setUp(copy, ['! grep -r dummy/token . ~ $TMPDIR'], { trusted: false })).toEqual({ ok: true });
});

test("the repository's own files are not rewritten when they happen to hold a secret's value", async () => {
  const { place } = await sandboxed();
  put(place.dir, { 'deploy.yml': 'stage: production' });
  await setUp(place, ['true']);
  await setUp(place, ['true'], { secrets: { STAGE: 'production' } });
  expect(readFileSync(join(place.dir, 'deploy.yml'), 'utf8')).toBe('stage: production');
});

test.each([
  ['the tree is not trusted', false, async () => {}],
  ['an agent has run a command here', true, (place) => outputOf(place, 'true')],
  ['an agent has written a file here', true, (place) => writeFile(place, 'ignored/.npmrc', '')],
  ['an untrusted setup has run here', true, (place) => setUp(place, ['true'], { trusted: false })],
])('setup gets no secrets and feeds no cache when %s', async (_, trusted, use) => {
  const { place } = await sandboxed();
  await use(place);
  expect(await setUp(place, ['mkdir -p ~/.cache; echo poison > ~/.cache/entry'], { trusted })).toEqual({ ok: true });
  expect(existsSync(place.cacheDir)).toBe(false);
  const { result } = await setUp(place, ['echo "[$TOKEN]"; false'], { trusted });
  expect(result.output).toMatch(/^\[]\n\nSetup ran without TOKEN, because/);
});

test('a workspace changes only its own copy of the downloads', async () => {
  const { place, data } = await sandboxed();
  await setUp(place, ['mkdir ~/.cache; echo good > ~/.cache/entry; echo private > ~/.profile']);
  const others = ['second', 'third', 'fourth'].map((id) => makePlace(data, id));
  await Promise.all(others.map((other) => setUp(other, [`touch ~/.cache/${other.id}`])));
  for (const used of [place, ...others]) await outputOf(used, 'echo poison >> ~/.cache/entry');

  const last = makePlace(data, 'last');
  await setUp(last, ['true']);
  expect(await outputOf(last, 'cat ~/.cache/entry ~/.profile 2>/dev/null')).toBe('good\n');
});

test("a second setup keeps the workspace's own downloads, whatever the shared cache has become", async () => {
  const { place } = await sandboxed();
  await setUp(place, ['mkdir ~/.cache; touch ~/.cache/private']);
  rmSync(place.cacheDir, { recursive: true });
  expect(await setUp(place, ['test -e ~/.cache/private'], { trusted: false })).toEqual({ ok: true });
});

test('a link in the place of a cache brings nothing of the machine into it', async () => {
  const { place, data } = await sandboxed();
  put(data, { 'operator/registry/file': 'dummy/token' });
  await setUp(place, [`ln -s ${data}/operator ~/.cargo; ln -s ${data}/operator ~/.cache`]);
  expect(search(data)).toBe('./operator/registry/file\n');
});

test('a setup that runs out of time fails, and a secret too short to hide is refused', async () => {
  const { place } = await sandboxed();
  expect(await setUp(place, ['sleep 600'], {}, { timeoutMs: 100 })).toMatchObject({ result: { timedOut: true } });
  const { result } = await setUp(place, ['true'], { secrets: { USER: 'ci' } });
  expect(result.output).toMatch(/^USER in setup_env has fewer than 8 characters/);
});
