import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { neededHosts } from '../../src/agent/denied-hosts.ts';
import { has } from '../support/programs.ts';
import { put, sandboxed, setEnv, temporaryFolder } from './sandbox-fixture.ts';

test('Python tests run, with a server of their own, a fork server and a manager', async () => {
  const { run, place } = await sandboxed();
  put(place.dir, {
    'test_work.py': `import multiprocessing, socket, tempfile, unittest
class Work(unittest.TestCase):
    def test_server(self):
        with socket.create_server(("127.0.0.1", 0)) as server, tempfile.TemporaryFile():
            socket.create_connection(("localhost", server.getsockname()[1])).close()
    def test_pool(self):
        with multiprocessing.get_context("forkserver").Pool(2) as pool:
            self.assertEqual(pool.map(abs, [-1, -2]), [1, 2])
    def test_manager(self):
        with multiprocessing.Manager() as manager:
            self.assertEqual(list(manager.list([1])), [1])
`,
  });
  expect(await run('python3 -m unittest')).toMatchObject({
    exitCode: 0,
    output: expect.stringContaining('Ran 3 tests'),
  });
});

test('PostgreSQL serves a later command over its usual socket', async () => {
  const { run } = await (await sandboxed()).open();
  const start =
    'PATH=$(echo /usr/lib/postgresql/*/bin | tr " " :):$PATH; initdb -N /tmp/db && pg_ctl -D /tmp/db -w start';
  expect(await run(start)).toMatchObject({ exitCode: 0 });
  expect((await run('psql -XAtc "select 1 + 1" postgres')).output).toBe('2\n');
});

test('tsx runs TypeScript', async () => {
  const { open, place } = await sandboxed();
  put(place.dir, { 'sum.ts': 'const sum: number = 1 + 1; console.log(sum);' });
  const { run } = await open({ readOnly: { '/tools/node_modules': resolve('node_modules') } });
  expect((await run('/tools/node_modules/.bin/tsx sum.ts')).output).toBe('2\n');
});

test("Chromium takes a screenshot with no special flag, and all that it asks for is known as a browser's", async ({
  skip,
}) => {
  skip(!has('chromium'), 'Chromium is not on the PATH');
  const { run, place } = await sandboxed();
  put(place.dir, { 'page.html': '<h1>Shop</h1>' });
  const result = await run(
    'chromium --headless --screenshot=/tmp/shot.png page.html 2>/dev/null; head -c 4 /tmp/shot.png',
  );
  expect(result.output).toMatch(/PNG$/);
  expect(neededHosts('unattended', '', { ...result, exitCode: 1 })).toEqual([]);
});

test('make builds a C program', async () => {
  const { run, place } = await sandboxed();
  put(place.dir, {
    Makefile: 'check: hello\n\t./hello\n',
    'hello.c': '#include <stdio.h>\nint main(void) { return puts("hello") < 0; }\n',
  });
  expect(await run('make -s -j2')).toMatchObject({ exitCode: 0, output: 'hello\n' });
});

test("Maven keeps its downloads in the workspace's home", async ({ skip }) => {
  skip(!has('mvn'), 'Maven is not installed');
  const { run, place } = await sandboxed();
  const names = '<groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>';
  put(place.dir, { 'pom.xml': `<project><modelVersion>4.0.0</modelVersion>${names}</project>` });
  expect(await run('mvn --offline validate && test -d ~/.m2/repository')).toMatchObject({ exitCode: 0 });
});

test("toolchains under the home folder work, and the bot's own dependencies are not among them", async () => {
  const home = temporaryFolder();
  const programs = {
    '.pyenv/shims/shimmed': '#!/bin/sh\nexec "$PYENV_ROOT/versions/3/bin/shimmed"',
    '.pyenv/versions/3/bin/shimmed': '#!/bin/sh\necho pyenv',
    '.cargo/bin/proxied': '#!/bin/sh\nexec "$RUSTUP_HOME/toolchains/stable/proxied"',
    '.rustup/toolchains/stable/proxied': '#!/bin/sh\necho rustup',
    'unpacked/lib/linked': '#!/bin/sh\necho unpacked',
    'bot/node_modules/.bin/linter': '#!/bin/sh\necho linter',
  };
  put(home, programs, 0o755);
  execFileSync('sh', ['-c', 'mkdir unpacked/bin && ln -s ../lib/linked unpacked/bin && ln -s unpacked current'], {
    cwd: home,
  });
  const path = ['bot/node_modules/.bin', '.pyenv/shims', '.cargo/bin', 'current/bin'].map((folder) =>
    join(home, folder),
  );
  setEnv({ HOME: home, PYENV_ROOT: undefined, RUSTUP_HOME: undefined, PATH: [...path, process.env.PATH].join(':') });
  const { run } = await sandboxed();
  expect((await run('shimmed; proxied; linked; command -v linter')).output).toBe('pyenv\nrustup\nunpacked\n');
});

/** A home folder with these programs, files and links. Gives what a command prints, and any secret that it can find. */
async function inHome({ programs, files = {}, secrets, links, path }, command) {
  const root = temporaryFolder();
  put(root, Object.fromEntries(Object.entries(programs).map(([name, body]) => [name, `#!/bin/sh\n${body}`])), 0o755);
  put(root, { ...files, ...Object.fromEntries(secrets.map((name) => [name, 'dummy-secret'])) });
  for (const [name, target] of Object.entries(links)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    symlinkSync(join(root, target), join(root, name));
  }
  setEnv({ HOME: join(root, 'home'), PATH: [...path.map((name) => join(root, name)), process.env.PATH].join(':') });
  const { run } = await sandboxed();
  return (await run(`${command}; grep -rs dummy-secret ${root}`)).output;
}

const prints = (path) => `cat "$(dirname "$(readlink -f "$0")")/../${path}"`;
const goRoot = (at) => ({ [`${at}/src/library`]: 'go\n', [`${at}/pkg/tool/compile`]: '', [`${at}/VERSION`]: '' });

test('a toolchain that is only linked onto the PATH works, and what lies beside it stays hidden', async () => {
  const layout = {
    programs: {
      'go1/bin/go': prints('src/library'),
      'python/bin/python3': prints('lib/library'),
      'home/Downloads/bun': 'echo bun',
    },
    files: { ...goRoot('go1'), 'python/lib/library': 'python\n', 'python/lib/pkgconfig/python3.pc': '' },
    secrets: ['home/Downloads/letter', 'python/token', 'go1/pkg/mod/private'],
    links: {
      current: 'go1',
      'home/bin/go': 'current/bin/go',
      'home/bin/python3': 'python/bin/python3',
      'home/bin/bun': 'home/Downloads/bun',
    },
    path: ['home/bin'],
  };
  expect(await inHome(layout, 'go; python3; bun')).toBe('go\npython\nbun\n');
});

test('a wrapper, a project, a GOPATH or a home folder under another name is not taken for a toolchain', async () => {
  const layout = {
    programs: {
      'dotfiles/bin/node': 'echo dummy-secret',
      'project/bin/build': 'echo project',
      'home/go/bin/go': 'echo go',
      'disk/bin/python3.12': 'echo python',
    },
    files: { ...goRoot('home/go'), 'project/pkg/tool/main.go': '', 'disk/lib/pkgconfig/python3.pc': '' },
    secrets: ['dotfiles/lib/token', 'project/src/private', 'home/go/src/example.com/private', 'disk/share/keyring'],
    links: { 'home/.local': 'disk', 'disk/bin/python3': 'disk/bin/python3.12', 'disk/bin/node': 'dotfiles/bin/node' },
    path: ['home/.local/bin', 'project/bin', 'home/go/bin'],
  };
  expect(await inHome(layout, 'python3; build; go')).toBe('python\nproject\ngo\n');
});
