import { spawn } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { makePlace, patiently, processesIn, sandboxed, sessionOptions, temporaryFolder } from './sandbox-fixture.ts';

const STUBBORN = `trap '' TERM HUP INT; (setsid sleep 600 >/dev/null 2>&1 &); sleep 600 &`;

const untilRunning = (place) => vi.waitFor(() => expect(processesIn(place)).toContain('sleep'), patiently);
const untilGone = (place) => vi.waitFor(() => expect(processesIn(place)).toEqual([]), patiently);

test('a command gives its exit code and both outputs in order, and reads no input', async () => {
  const { run } = await sandboxed();
  expect(await run('echo é; echo two >/dev/stderr; cat; echo three >/dev/stdout; yes | head -1; exit 7')).toMatchObject(
    {
      exitCode: 7,
      output: 'é\ntwo\nthree\ny\n',
      stoppedBy: undefined,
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

test('background processes, their ports and /tmp last until the session is closed', async () => {
  const { open, place } = await sandboxed();
  const { session, run } = await open();
  await run('true');
  expect(session.hasBackgroundProcesses()).toBe(false);
  const server = `require('http').createServer((_, r) => { console.log('x'.repeat(1e6)); r.end('served '); }).listen(3000)`;
  const first = await run(`node -e "${server}" & echo kept > /tmp/note; ${STUBBORN} echo done`);
  expect(first).toMatchObject({ exitCode: 0, output: 'done\n' });
  const visit = 'curl -s --retry 50 --retry-connrefused --retry-delay 1 localhost:3000';
  expect((await run(`${visit}; ${visit}; cat /tmp/note`)).output).toBe('served served kept\n');
  expect(session.hasBackgroundProcesses()).toBe(true);
  await session.close();
  expect(processesIn(place)).toEqual([]);
});

test.each([0, 300])(
  'a command is stopped after its %i ms, and earlier background processes go on',
  async (timeoutMs) => {
    const { run } = await (await sandboxed()).open();
    await run('tail -f /dev/null &');
    const stopped = await run(`trap '' TERM HUP INT; sleep 600 & wait`, { timeoutMs });
    expect(stopped).toMatchObject({ exitCode: null, stoppedBy: 'timeout' });
    expect((await run('cat /proc/[0-9]*/comm | grep -xE "sleep|tail"')).output).toBe('tail\n');
  },
);

test.each(['kill 0', 'kill -9 0', 'kill -9 -1; kill -9 $$', 'pkill bash', 'kill -9 1; false'])(
  '`%s` ends, and the session goes on',
  async (command) => {
    const { run, ends } = await (await sandboxed()).open();
    expect(await run(command)).toMatchObject({ stoppedBy: undefined });
    expect([(await run('echo still here')).output, ends]).toEqual(['still here\n', []]);
  },
);

test('a command can be interrupted as in a terminal', async () => {
  const { run } = await sandboxed();
  expect((await run('timeout -s INT -k 20 0.1 sleep 600; echo $?; grep SigIgn /proc/self/status')).output).toBe(
    '124\nSigIgn:\t0000000000000000\n',
  );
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
  expect(readdirSync(place.stateDir)).toEqual([]);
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
  const script = `const { startSandbox } = await import('${resolve('src/workspace/sandbox/bubblewrap.ts')}');
    const session = await (await startSandbox({ hidden: [], ownPorts: [] })).open(${JSON.stringify(sessionOptions(place))});
    await session.run(${JSON.stringify(STUBBORN)}, { timeoutMs: 600_000, signal: new AbortController().signal, hosts: [] });`;
  const bot = spawn(process.execPath, ['--import=tsx', '--input-type=module', '-e', script], { stdio: 'inherit' });
  onTestFinished(() => void bot.kill('SIGKILL'));
  await untilRunning(place);
  expect(processesIn(place)).toContain('socat');
  bot.kill('SIGKILL');
  await untilGone(place);
});
