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

test('a toolchain that is only linked onto the PATH works, and what lies beside it stays hidden', async () => {
  const home = temporaryFolder();
  const reads = (path) => `#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../${path}"`;
  const programs = {
    'tools/go1/bin/go': reads('src/library'),
    'tools/python/bin/python3': reads('lib/library'),
    'Downloads/bun': '#!/bin/sh\necho bun',
    'go/bin/linter': '#!/bin/sh\necho linter',
    'project/bin/deploy': '#!/bin/sh\necho dummy-secret',
  };
  put(home, programs, 0o755);
  put(home, {
    'tools/go1/src/library': 'go\n',
    'tools/go1/pkg/tool/compile': '',
    'tools/python/lib/library': 'python\n',
  });
  const hidden = ['Downloads/letter', 'go/src/private', 'project/lib/private', 'tools/python/token'];
  put(home, Object.fromEntries(hidden.map((path) => [path, 'dummy-secret'])));
  const links = '../tools/go/bin/go ../tools/python/bin/python3 ../Downloads/bun ../project/bin/deploy';
  execFileSync('sh', ['-c', `ln -s go1 tools/go && mkdir bin && ln -s ${links} bin`], { cwd: home });
  setEnv({ HOME: home, PATH: `${home}/bin:${home}/go/bin:${process.env.PATH}` });
  const { run } = await sandboxed();
  const { output } = await run(`go; python3; bun; linter; grep -rs dummy-secret ${home}`);
  expect(output).toBe('go\npython\nbun\nlinter\n');
});
