import { expect, test, vi } from 'vitest';
import { makePlace, patiently, processesIn, sandboxed } from './sandbox-fixture.ts';

const holding = (mb) => `python3 -c "import time; held = b'x' * (${mb} << 20); time.sleep(600)"`;
const LIMITS = { memoryMb: 128, diskMb: 256, processes: 64 };

test.each([
  ['memory', 'processes that are too large only together', `for n in 1 2 3 4; do ${holding(50)} & done; wait`],
  ['memory', 'files in /dev/shm', 'head -c 200M /dev/zero > /dev/shm/big; sleep 600'],
  ['processes', 'hundreds of processes', 'for n in {1..200}; do sleep 600 & done; wait'],
  ['tmp', 'a log in /tmp', 'head -c 200M /dev/zero > /tmp/log; sleep 600'],
  ['tmp', 'a deleted log that is still open', 'exec 5>/tmp/log; rm /tmp/log; head -c 200M /dev/zero >&5; sleep 600'],
  [
    'disk',
    'many files in the tree and HOME',
    'for n in {1..20}; do head -c 10M /dev/zero | tee $n > ~/$n; done; sleep 600',
  ],
])('the %s limit ends a session with %s, and no other', async (limit, _, command) => {
  const { open, place, data } = await sandboxed({ limits: LIMITS });
  const [greedy, neighbour] = await Promise.all([open(), open({}, makePlace(data, 'second'))]);
  await neighbour.run('sleep 600 &');
  expect(await greedy.run(command)).toMatchObject({ exitCode: null, stoppedBy: limit });
  expect([greedy.ends, processesIn(place)]).toEqual([[limit], []]);
  expect([(await neighbour.run('pgrep -c sleep')).output, neighbour.ends]).toEqual(['1\n', []]);
});

test('a background process is held to the limits between commands', async () => {
  const { run, ends } = await (await sandboxed({ limits: LIMITS })).open();
  await run(`(until [ -e go ]; do sleep 0.01; done; ${holding(200)}) & sleep 0.1 && touch go &`);
  await vi.waitFor(() => expect(ends).toEqual(['memory']), patiently);
});

test('memory that processes share counts once, and address space that is only reserved not at all', async () => {
  const { run } = await sandboxed({ limits: LIMITS });
  const script = `import mmap, os, time
reserved = mmap.mmap(-1, 4 << 30, flags=mmap.MAP_PRIVATE, prot=0)
held = b'x' * (60 << 20)
for n in range(3): os.fork()
time.sleep(1)`;
  expect(await run(`python3 -c "${script}"`)).toMatchObject({ exitCode: 0 });
});
