import { expect, test } from 'vitest';
import { put, sandboxed, setEnv, temporaryFolder } from './sandbox-fixture.ts';

function without(program) {
  const bin = temporaryFolder();
  put(bin, { [program]: '#!/bin/sh\necho unrecognized option >&2; exit 1' }, 0o755);
  setEnv({ PATH: `${bin}:${process.env.PATH}` });
}

test.each([
  ['find', 'findutils'],
  ['cp', 'coreutils'],
])('with another kind of %s the sandbox does not start, and names the package', async (program, name) => {
  without(program);
  await expect(sandboxed()).rejects.toThrow(new RegExp(`needs GNU ${program}.*Install ${name}`));
});

test('disk limits hold on a machine with no awk', async () => {
  without('awk');
  const { run } = await sandboxed({ limits: { memoryMb: 64 } });
  expect(await run('head -c 100M /dev/zero > /tmp/log; sleep 600')).toMatchObject({ stoppedBy: 'tmp' });
});
