import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { dispatched } from '../support/team.ts';
import { processesIn } from './evidence.ts';

test('a start ends the git commands that the killed bot left hanging', async () => {
  const team = await dispatched('2');
  const [stuck, reached] = ['stuck', 'reached'].map((name) => join(team.root, name));
  writeFileSync(stuck, '');
  team.remote.hook(
    'pre-receive',
    `[ -e ${reached} ] && exit; : > ${reached}; while [ -e ${stuck} ]; do sleep 0.1; done`,
  );
  const pushes = () => processesIn(team.root).filter((command) => command.startsWith('git push --porcelain'));
  await team.approve('before_commit');
  await team.until(() => existsSync(reached));
  await team.bot.stop('SIGKILL');
  expect(pushes()).toHaveLength(1);

  await team.start();
  await team.sees('The work is on team/plan');
  expect(pushes()).toEqual([]);
  rmSync(stuck);
});
