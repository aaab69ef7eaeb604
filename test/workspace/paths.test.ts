import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as tools from '../../src/workspace/paths.ts';
import { makePlace, put, temporaryFolder } from './sandbox-fixture.ts';

const { PathError } = tools;
const reach = ({ dir, tmpDir, stateDir }) => ({
  folders: { tree: dir, tmp: tmpDir, records: stateDir },
  reserved: ['docs/progress.md', 'task_plan.md', '.omc/'],
});
const [locate, readFile, writeFile] = [tools.locate, tools.readFile, tools.writeFile].map(
  (use) =>
    (place, ...rest) =>
      use(reach(place), ...rest),
);
const read = async (place, path) => Buffer.from(await readFile(place, path, 1000)).toString();

function workspace(data = temporaryFolder()) {
  const place = makePlace(data);
  const outside = `${place.dir}-outside`;
  put(place.dir, { '.git/HEAD': '' });
  put(outside, { file: 'secret' });
  put(place.dir, { 'src/file': 'code', 'docs/progress.md': 'record' });
  const links = {
    in: 'src',
    up: '..',
    // Where it is on this machine, which no sandbox shows.
    out: relative(place.dir, outside),
    dangling: '/etc/new',
    loop: 'loop',
    git: '.git',
    alias: 'docs',
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(place.dir, name));
  return { place, outside };
}

test('files are read and written by relative path, absolute path and link', async () => {
  const { place } = workspace();
  put(place.dir, { script: 'a long first version' }, 0o755);
  await writeFile(place, '/workspace/script', 'short');
  await writeFile(place, 'in/new/é file', new Uint8Array([65]));
  expect([await read(place, 'script'), await read(place, './src/new/../new/é file')]).toEqual(['short', 'A']);
  expect(statSync(join(place.dir, 'script')).mode & 0o100).toBeTruthy();
  expect(await locate(place, 'in/absent')).toMatchObject({ absolute: '/workspace/src/absent', relative: 'src/absent' });
});

test("/tmp is the sandbox's own, links mean what they mean there, and records are read-only", async () => {
  const { place, outside } = workspace();
  put(place.stateDir, { 'task.md': 'task' });
  symlinkSync('/workspace/src', join(place.tmpDir, 'code'));
  await writeFile(place, '/tmp/notes/log', 'output');
  expect(readFileSync(join(place.tmpDir, 'notes/log'), 'utf8')).toBe('output');
  expect([await read(place, '/tmp/code/file'), await read(place, '/records/task.md')]).toEqual(['code', 'task']);
  await expect(writeFile(place, '/records/task.md', '')).rejects.toThrow("the bot's records");
  await expect(read(place, join(outside, 'file'))).rejects.toThrow(PathError);
});

test.each(['../tree-outside/file', 'out/file', 'out/absent', 'dangling', 'up/state/used', 'out/../home', '/'])(
  '%s is outside',
  async (path) => {
    const { place } = workspace();
    await expect(locate(place, path)).rejects.toThrow('outside the workspace');
    await expect(read(place, path)).rejects.toThrow('outside the workspace');
    await expect(writeFile(place, path, '')).rejects.toThrow('outside the workspace');
  },
);

test.each([
  ...['.git', '.GIT', 'git', 'src/.Git/config', '.git./hooks/x', '.g\u200cit/x', 'GIT~1/x', 'a\\.git\\x'].map(
    (path) => [path, 'git'],
  ),
  ...['docs/progress.md', 'DOCS/Progress.MD', 'alias/progress.md', 'task_plan.md/x', '.omc', '.OMC/a/b'].map((path) => [
    path,
    'records',
  ]),
])('%s cannot be written', async (path, owner) => {
  await expect(writeFile(workspace().place, path, '')).rejects.toThrow(owner === 'git' ? 'belongs to git' : 'records');
});

test.each(['.gitignore', '.github/ci.yml', 'progress.md', 'docs/progress.md.bak', '.omcx/a'])(
  '%s can be written',
  async (path) => {
    const { place } = workspace();
    await writeFile(place, path, 'text');
    expect(await read(place, path)).toBe('text');
  },
);

test('what is not a readable file is refused with its cause', async () => {
  const { place } = workspace();
  execFileSync('mkfifo', [join(place.dir, 'fifo')]);
  put(place.dir, { big: 'x'.repeat(1001) });
  const causes = {
    fifo: 'not a regular file',
    src: 'is a folder',
    '': 'is a folder',
    'src/file/x': 'not a folder',
    loop: 'loops',
    'a\0b': 'NUL',
  };
  for (const [path, cause] of Object.entries(causes)) {
    await expect(read(place, path)).rejects.toThrow(cause);
    await expect(writeFile(place, path, '')).rejects.toThrow(cause);
  }
  await expect(read(place, 'big')).rejects.toThrow('1001 bytes; the limit is 1000');
  await expect(read(place, 'absent/file')).rejects.toMatchObject({
    code: 'ENOENT',
    message: 'absent/file does not exist.',
  });
  expect(existsSync(join(place.dir, 'absent'))).toBe(false);
});

test('a folder or file that is swapped for a link in mid-call never leads outside', async () => {
  const { place, outside } = workspace();
  const swap = `const { mkdirSync, renameSync, rmSync, symlinkSync } = require('node:fs');
    const attempt = (action) => { try { action(); } catch {} };
    symlinkSync(${JSON.stringify(join(outside, 'file'))}, 'file-link');
    console.log('started');
    for (;;) {
      for (const [link, name] of [['out', 'swapped'], ['file-link', 'src/file']]) {
        attempt(() => renameSync(name, 'aside'));
        attempt(() => { renameSync(link, name); renameSync(name, link); });
        attempt(() => renameSync('aside', name));
        attempt(() => rmSync('aside', { recursive: true, force: true }));
      }
    }`;
  const swapper = spawn(process.execPath, ['-e', swap], { cwd: place.dir });
  const seen = new Set();
  try {
    await once(swapper.stdout, 'data');
    for (let round = 0; round < 1500 || !seen.has('refused'); round++) {
      for (const path of ['swapped/file', 'src/file']) {
        const refused = (error) => (error instanceof PathError ? 'refused' : Promise.reject(error));
        seen.add(await read(place, path).catch(refused));
        await writeFile(place, path, 'code').catch(refused);
      }
    }
  } finally {
    swapper.kill('SIGKILL');
    await once(swapper, 'close');
  }
  expect(seen).not.toContain('secret');
  expect(readFileSync(join(outside, 'file'), 'utf8')).toBe('secret');
});

test('no path reads or writes outside, or writes to git or a record', async () => {
  const data = temporaryFolder();
  const known = [
    '..',
    '.',
    '',
    'src',
    'file',
    'in',
    'up',
    'out',
    'dangling',
    'loop',
    'git',
    'alias',
    'tree',
    'tree-outside',
  ];
  const reserved = fc.mixedCase(fc.constantFrom('.git', '.omc', 'docs', 'progress.md', 'task_plan.md'));
  const name = fc.oneof(
    { weight: 5, arbitrary: fc.constantFrom(...known) },
    { weight: 3, arbitrary: reserved },
    fc.string({ unit: 'binary' }),
  );
  const refusal = (error) => expect(error).toBeInstanceOf(PathError);
  await fc.assert(
    fc.asyncProperty(fc.array(fc.array(name, { maxLength: 4 }), { minLength: 1, maxLength: 8 }), async (paths) => {
      rmSync(join(data, 'first'), { recursive: true, force: true });
      const { place, outside } = workspace(data);
      // Paths stay under the test's folder, whatever the code under test does with them.
      for (const path of paths.map((names) => ['.', ...names].join('/')).filter((p) => p.split('/..').length < 4)) {
        expect(await read(place, path).catch(refusal)).not.toBe('secret');
        await writeFile(place, path, 'written').catch(refusal);
      }
      const found = execFileSync('sh', ['-c', 'grep -rlZ written . || true'], { cwd: data })
        .toString()
        .split('\0')
        .slice(0, -1);
      for (const path of found) {
        expect(path).toMatch(/^\.\/first\/tree\//);
        expect(path).not.toMatch(/\/\.git(\/|$)|^\.\/first\/tree\/(\.omc|task_plan\.md|docs\/progress\.md)(\/|$)/i);
      }
      expect(readdirSync(outside)).toEqual(['file']);
    }),
    { seed: 5, numRuns: 150 },
  );
});
