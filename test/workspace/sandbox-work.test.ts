import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { put, sandboxed, setEnv, temporaryFolder } from './sandbox-fixture.ts';

test('Python tests run, with a server of their own and a pool of processes', async () => {
  const { run, place } = await sandboxed();
  put(place.dir, {
    'test_work.py': `import multiprocessing, socket, tempfile, unittest
class Work(unittest.TestCase):
    def test_server(self):
        with socket.create_server(("127.0.0.1", 0)) as server, tempfile.TemporaryFile():
            socket.create_connection(("localhost", server.getsockname()[1])).close()
    def test_pool(self):
        with multiprocessing.get_context("fork").Pool(2) as pool:
            self.assertEqual(pool.map(abs, [-1, -2]), [1, 2])
`,
  });
  expect(await run('python3 -m unittest')).toMatchObject({
    exitCode: 0,
    output: expect.stringContaining('Ran 2 tests'),
  });
});

test('make builds a C program', async () => {
  const { run, place } = await sandboxed();
  put(place.dir, {
    Makefile: 'check: hello\n\t./hello\n',
    'hello.c': '#include <stdio.h>\nint main(void) { return puts("hello") < 0; }\n',
  });
  expect(await run('make -s -j2')).toMatchObject({ exitCode: 0, output: 'hello\n' });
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
