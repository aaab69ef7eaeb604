import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runSandboxed, startSandbox } from '../../src/workspace/sandbox/sandbox.ts';
import { makePlace, put, runOptions, sandboxed, setEnv, temporaryFolder } from './sandbox-fixture.ts';

test("a command has its own variables and none of the bot's", async () => {
  setEnv({ SLACK_BOT_TOKEN: 'dummy-bot-token', HTTPS_PROXY: 'http://user:dummy-password@127.0.0.1:9' });
  const { run, place } = await sandboxed();
  const { output } = await run('env; cat /proc/*/environ /proc/*/cmdline', { env: { GREETING: "it's $(two)\nlines" } });
  expect(output).not.toContain('dummy-');
  expect(output).toContain("GREETING=it's $(two)\nlines\n");
  expect(output).toContain('TEAM_WORKSPACE_ID=first\n');
  expect(output).toContain(`TMPDIR=${place.tmpDir}\n`);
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

test('a hidden file that is made while the bot runs is hidden too', async () => {
  const bin = join(temporaryFolder(), 'bin');
  put(bin, { tool: 'a tool' });
  setEnv({ PATH: `${bin}:${process.env.PATH}` });
  const { run } = await sandboxed({ hidden: [join(bin, '.env')] });
  put(bin, { '.env': 'dummy-secret' });
  expect((await run(`cat ${bin}/tool ${bin}/.env 2>/dev/null`)).output).toBe('a tool');
});

test('only the tree, HOME and TMPDIR keep what is written, and nothing else is left in the tree', async () => {
  const outside = temporaryFolder();
  put(outside, { 'bin/tool': 'a tool' });
  setEnv({ PATH: `${outside}/bin:${process.env.PATH}` });
  const { run, place, data } = await sandboxed();
  await run(`echo 1 > file; echo 2 > ~/file; echo 3 > $TMPDIR/file
    for f in ../file ../state/file ${data}/file ${outside}/file ${outside}/bin/tool .git; do echo 4 > $f; done
    rm .git; mv .git moved; ln .git linked`);

  expect((await run('cat file ~/file $TMPDIR/file; ls -A')).output).toBe('1\n2\n3\n.git\nfile\n');
  expect(readFileSync(join(place.dir, '.git'), 'utf8')).toBe('gitdir: elsewhere\n');
  expect(readFileSync(join(outside, 'bin/tool'), 'utf8')).toBe('a tool');
  expect(
    readdirSync(data, { recursive: true })
      .filter((path) => path.endsWith('file'))
      .sort(),
  ).toEqual(['first/home/file', 'first/tmp/file', 'first/tree/file']);
  expect(existsSync(join(outside, 'file'))).toBe(false);
});

test("a command has no capabilities, and neither the system's secrets nor its settings", async () => {
  const { run } = await sandboxed();
  const { output } =
    await run(`grep CapEff /proc/self/status; test -r /etc/shadow && head -c0 /etc/shadow 2>/dev/null && echo shadow
    for f in / /etc /usr/bin /proc/sys/kernel/core_pattern; do test -w $f && echo $f; done
    unshare --user true 2>/dev/null && echo namespace`);
  expect(output).toBe('CapEff:\t0000000000000000\n');
});

test('a link in the place of .git shows nothing', async () => {
  const { run, place, data } = await sandboxed();
  put(data, { 'team.db': 'dummy-secret' });
  rmSync(join(place.dir, '.git'));
  symlinkSync(join(data, 'team.db'), join(place.dir, '.git'));
  expect((await run(`cat .git ${data}/team.db 2>/dev/null; echo end`)).output).toBe('end\n');
});

test('git reads but cannot commit, also when the data folder is a link with a long, odd name', async () => {
  const root = temporaryFolder();
  const target = join(root, `it's [a] *folder* ${'x'.repeat(120)}`);
  mkdirSync(target);
  symlinkSync(target, join(root, 'data'));
  const { place, data } = await sandboxed({ data: join(root, 'data') });
  const repository = join(data, 'repository');
  const identity = '-c user.name=member -c user.email=member@example.com -c commit.gpgsign=false';
  rmSync(place.dir, { recursive: true });
  execFileSync(
    'sh',
    [
      '-c',
      `git init -q repository && cd repository && git ${identity} commit -q --allow-empty -m First &&
    git worktree add -q --detach ../first/tree`,
    ],
    { cwd: data },
  );
  const run = (command) => runSandboxed({ ...place, readable: [join(repository, '.git')] }, command, runOptions());

  expect(await run('echo 1 > new && git status --short && git log --format=%s && git diff')).toMatchObject({
    exitCode: 0,
    output: '?? new\nFirst\n',
  });
  expect((await run('git add new')).output).toContain('Read-only file system');
  expect((await run(`git ${identity} commit --allow-empty -m Second`)).output).toContain('Read-only file system');
});

test('the sandbox does not start, and says what to do, when bubblewrap is missing or refused', async () => {
  const bin = temporaryFolder();
  const path = process.env.PATH;
  setEnv({ PATH: bin });
  await expect(startSandbox({ hidden: [], ownPorts: [] })).rejects.toThrow(/needs bwrap.*npm run setup/);

  put(bin, { bwrap: '#!/bin/sh\necho "bwrap: setting up uid map: Permission denied" >&2; exit 1' }, 0o755);
  setEnv({ PATH: `${bin}:${path}` });
  await expect(startSandbox({ hidden: [], ownPorts: [] })).rejects.toThrow(/uid map.*user namespaces/s);
  await expect(runSandboxed(makePlace(bin), 'true', runOptions())).rejects.toThrow('not running');
});
