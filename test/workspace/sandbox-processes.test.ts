import { execFileSync, spawn } from 'node:child_process';
import { readdirSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { makePlace, patiently, processesIn, put, sandboxed, temporaryFolder } from './sandbox-fixture.ts';

const STUBBORN = `trap '' TERM HUP INT; (setsid sleep 600 >/dev/null 2>&1 &); sleep 600 &`;

const untilRunning = (place) => vi.waitFor(() => expect(processesIn(place)).toContain('sleep'), patiently);
const untilGone = (place) => vi.waitFor(() => expect(processesIn(place)).toEqual([]), patiently);

test('a command gives its exit code and both outputs in order, and reads no input', async () => {
  const { run } = await sandboxed();
  expect(await run('echo é; echo two >/dev/stderr; cat; echo three >/dev/stdout; yes | head -1; exit 7')).toMatchObject(
    {
      exitCode: 7,
      output: 'é\ntwo\nthree\ny\n',
      timedOut: false,
      deniedHosts: [],
    },
  );
});

test('a command may be longer than an argument can be', async () => {
  const { run } = await sandboxed();
  expect((await run(`wc -c <<'END'\n${'x'.repeat(500_000)}\nEND`)).output).toBe('500001\n');
});

test("what a command leaves in HOME is not run before the next one's", async () => {
  const { run } = await sandboxed();
  await run('echo "echo planted" | tee ~/.bashrc ~/.profile ~/.bash_profile');
  expect((await run('echo clean')).output).toBe('clean\n');
});

test('a flood of output keeps its start and its end, cut between words', async () => {
  const { run } = await sandboxed();
  const { output } = await run('echo start; yes 0123456789abcdef | head -n 3000000; echo end');
  const [, left] = output.match(/\[(\d+) bytes of output left out]/);
  const note = `[${left} bytes of output left out]`;
  expect([...new Set(output.split('\n'))]).toEqual(['start', '0123456789abcdef', note, 'end', '']);
  expect(output.length - note.length - 2 + Number(left)).toBe(17 * 3_000_000 + 10);
  expect(output.length).toBeLessThan(4.1 * 2 ** 20);
});

test('background processes end with their command', async () => {
  const { run, place } = await sandboxed();
  expect(await run(`${STUBBORN} echo done`)).toMatchObject({ exitCode: 0, output: 'done\n' });
  expect(processesIn(place)).not.toContain('sleep');
  await untilGone(place);
});

test.each([0, 300])('a command is stopped after its %i ms', async (timeoutMs) => {
  const { run, place } = await sandboxed();
  expect(await run(`${STUBBORN} wait`, { timeoutMs })).toMatchObject({ exitCode: null, timedOut: true });
  await untilGone(place);
});

test.each([
  ['ignores signals', `${STUBBORN} wait`],
  [
    'has frozen its whole group',
    `mkfifo apart; setsid sh -c 'echo > apart; exec sleep 600' & read < apart; kill -STOP 0`,
  ],
])('an abort rejects and ends a command that %s', async (_, command) => {
  const { run, place } = await sandboxed();
  const cancel = new AbortController();
  const running = run(command, { signal: cancel.signal });
  await untilRunning(place);
  cancel.abort(new Error('cancelled'));
  await expect(running).rejects.toThrow('cancelled');
  await untilGone(place);
});

test('an abort at any moment of the start leaves nothing behind', async () => {
  const { run, place } = await sandboxed();
  await run('true');
  const descriptors = readdirSync('/proc/self/fd').length;
  for (let delayMs = 0; delayMs < 25; delayMs++) {
    await expect(run('sleep 600', { signal: AbortSignal.timeout(delayMs) })).rejects.toThrow();
  }
  await untilGone(place);
  expect(readdirSync(place.stateDir)).toEqual(['used']);
  await vi.waitFor(() => expect(readdirSync('/proc/self/fd').length).toBeLessThanOrEqual(descriptors), patiently);
});

test('stopping the sandbox ends its commands', async () => {
  const { run, place, sandbox } = await sandboxed();
  const rejected = expect(run('sleep 600')).rejects.toThrow('stopped');
  await untilRunning(place);
  await sandbox.stop();
  await rejected;
  await untilGone(place);
});

test('no process outlives a SIGKILL of the bot', async () => {
  const folder = temporaryFolder();
  const place = makePlace(folder);
  const compile = '--ignoreConfig --noCheck --target es2023 --module nodenext --rewriteRelativeImportExtensions';
  execFileSync('node_modules/.bin/tsc', [
    ...compile.split(' '),
    '--outDir',
    folder,
    'src/workspace/sandbox/sandbox.ts',
  ]);
  symlinkSync(resolve('node_modules'), join(folder, 'node_modules'));
  put(folder, {
    'package.json': '{ "type": "module" }',
    'bot.js': `import { runSandboxed, startSandbox } from './sandbox.js';
      await startSandbox({ hidden: [], ownPorts: [] });
      const options = { timeoutMs: 600_000, signal: new AbortController().signal, hosts: [], ports: [], env: {} };
      await runSandboxed(${JSON.stringify(place)}, ${JSON.stringify(`${STUBBORN} wait`)}, options);`,
  });
  const bot = spawn(process.execPath, [join(folder, 'bot.js')], { stdio: 'inherit' });
  onTestFinished(() => void bot.kill('SIGKILL'));
  await untilRunning(place);
  expect(processesIn(place)).toContain('socat');
  bot.kill('SIGKILL');
  await untilGone(place);
});
