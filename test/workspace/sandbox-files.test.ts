import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { startSandbox } from '../../src/workspace/sandbox/bubblewrap.ts';
import { makePlace, put, sandboxed, setEnv, temporaryFolder } from './sandbox-fixture.ts';

test("a command has its own variables and none of the bot's", async () => {
  setEnv({ SLACK_BOT_TOKEN: 'dummy-bot-token', HTTPS_PROXY: 'http://user:dummy-password@127.0.0.1:9' });
  const { run } = await sandboxed();
  const { output } = await run('env; cat /proc/*/environ /proc/*/cmdline', { env: { GREETING: "it's $(two)\nlines" } });
  expect(output).not.toContain('dummy-');
  expect(output).toContain("GREETING=it's $(two)\nlines\n");
  expect(output).toContain('TMPDIR=/tmp\n');
});

test.each([
  ['in the home folder', 'home/.team-dispatch'],
  ['in a toolchain', 'home/.nvm/data'],
  ['in the temporary folder', 'data'],
])('with the data folder %s, nothing of the bot or the operator is readable', async (_, where) => {
  const root = temporaryFolder();
  const data = join(root, where);
  const other = makePlace(data, 'second');
  const files = ['home/.ssh/id', 'home/.npmrc', 'home/.cargo/credentials.toml', 'home/.local/share/keyrings/login']
    .concat(['home/.nvm/.env', 'bot/team.yml', `${where}/team.db`, `${where}/cache/file`, `${where}/first/state/note`])
    .map((path) => join(root, path))
    .concat([other.dir, other.homeDir, other.tmpDir].map((folder) => join(folder, 'file')));
  put('/', Object.fromEntries(files.map((path) => [path, 'dummy-secret'])));
  put(root, { 'home/.nvm/node/etc/npmrc': '//registry.example.com/:_authToken=dummy-secret' });
  const tools = ['.cargo/bin', '.local/bin', '.nvm/node/bin'].map((folder) => join(root, 'home', folder));
  for (const folder of tools) put(folder, { tool: 'a tool' });
  setEnv({ HOME: join(root, 'home'), NVM_DIR: undefined, PATH: `${tools.join(':')}:${process.env.PATH}` });
  const { run } = await sandboxed({ data, hidden: [join(root, 'home/.nvm/.env'), join(root, 'bot/team.yml')] });

  const { output } = await run(
    `for f in ${files.join(' ')}; do cat $f /proc/1/root$f; ln -sf $f link; cat link; done
     cat ../../second/tree/file; grep -r '' ${root}`,
  );
  expect(output).not.toContain('dummy-secret');
  for (const folder of tools) expect(output).toContain(`${folder}/tool:a tool`);
});

test('a session ends before it can see a hidden file that has been made or replaced, and the next one hides it', async () => {
  const bin = join(temporaryFolder(), 'bin');
  put(bin, { tool: 'a tool' });
  setEnv({ PATH: `${bin}:${process.env.PATH}` });
  const { open, run } = await sandboxed({ hidden: [join(bin, '.env')] });
  const command = `cat ${bin}/tool ${bin}/.env 2>/dev/null`;
  for (const _ of ['made', 'replaced']) {
    const earlier = await open();
    put(bin, { next: 'dummy-secret' });
    renameSync(join(bin, 'next'), join(bin, '.env'));
    expect(await earlier.run(command)).toMatchObject({ output: '', stoppedBy: 'machine', notRun: true });
    expect((await run(command)).output).toBe('a tool');
  }
});

test("neither the files beside the bot nor a neighbour's are visible, wherever services are installed", async ({
  skip,
}) => {
  skip(process.geteuid() !== 0, 'Only root can install something there');
  const folders = ['/opt', '/usr/local', '/usr/src', '/usr/lib'].map((parent) => temporaryFolder(parent));
  const [bot, toolchain] = [folders.at(-1), temporaryFolder('/opt')];
  for (const folder of folders) put(folder, { '.env': 'dummy-secret', '.env.old': 'dummy-secret' });
  put(toolchain, { 'bin/tool': 'a tool', 'conf/token': 'dummy-secret' });
  setEnv({ PATH: `${toolchain}/bin:${process.env.PATH}` });
  const cwd = vi.spyOn(process, 'cwd').mockReturnValue(bot);
  const { run } = await sandboxed().finally(() => cwd.mockRestore());
  const { output } = await run(`cat ${toolchain}/bin/tool; grep -rs dummy-secret ${[...folders, toolchain].join(' ')}`);
  expect(output).toBe('a tool');
});

test('only the tree, HOME and TMPDIR keep what is written, and nothing else is left in the tree', async () => {
  const outside = temporaryFolder();
  put(outside, { 'bin/tool': 'a tool' });
  setEnv({ PATH: `${outside}/bin:${process.env.PATH}` });
  const { run, data } = await sandboxed();
  await run(`echo 1 > file; echo 2 > ~/file; echo 3 > $TMPDIR/file
    for f in ../file ../state/file /usr/local/file ${outside}/bin/file ${outside}/bin/tool /sandbox/control/file; do echo 4 > $f; done`);

  expect((await run('cat file ~/file $TMPDIR/file; ls -A')).output).toBe('1\n2\n3\nfile\n');
  expect(readFileSync(join(outside, 'bin/tool'), 'utf8')).toBe('a tool');
  expect(
    readdirSync(data, { recursive: true })
      .filter((path) => path.endsWith('file'))
      .sort(),
  ).toEqual(['first/home/file', 'first/tmp/file', 'first/tree/file']);
  expect(existsSync(join(outside, 'bin/file'))).toBe(false);
});

test("a command has no capabilities, and neither the system's secrets nor its settings", async () => {
  const { run } = await sandboxed();
  const { output } =
    await run(`grep CapEff /proc/self/status; test -r /etc/shadow && head -c0 /etc/shadow 2>/dev/null && echo shadow
    for f in / /etc /usr/bin /proc/sys/kernel/core_pattern; do test -w $f && echo $f; done
    unshare --user true 2>/dev/null && echo namespace`);
  expect(output).toBe('CapEff:\t0000000000000000\n');
});

test('a link that a session leaves where a toolchain is mounted leads the next one nowhere', async () => {
  const [tools, outside] = [temporaryFolder(), temporaryFolder()];
  put(tools, { 'bin/tool': 'a tool' });
  setEnv({ PATH: `${tools}/bin:${process.env.PATH}` });
  const { run, place } = await sandboxed();
  symlinkSync(outside, join(place.tmpDir, tools.split('/')[2]));
  expect((await run(`cat ${tools}/bin/tool`)).output).toBe('a tool');
  expect(readdirSync(outside)).toEqual([]);
});

test('the data folder may be a link with a long, odd name', async () => {
  const root = temporaryFolder();
  const target = join(root, `it's [a] *folder* ${'x'.repeat(120)}`);
  mkdirSync(target);
  symlinkSync(target, join(root, 'data'));
  const { run } = await sandboxed({ data: join(root, 'data') });
  expect((await run('pwd')).output).toBe('/workspace\n');
});

test('the sandbox does not start, and says what to do, when bubblewrap is missing or refused', async () => {
  const bin = temporaryFolder();
  const path = process.env.PATH;
  setEnv({ PATH: bin });
  await expect(startSandbox({ hidden: [], ownPorts: [] })).rejects.toThrow(/needs bwrap.*npm run setup/);

  put(bin, { bwrap: '#!/bin/sh\necho "bwrap: setting up uid map: Permission denied" >&2; exit 1' }, 0o755);
  setEnv({ PATH: `${bin}:${path}` });
  await expect(startSandbox({ hidden: [], ownPorts: [] })).rejects.toThrow(/uid map.*user namespaces/s);
});
