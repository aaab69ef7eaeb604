import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { dispatched } from '../support/team.ts';
import { processesIn } from './evidence.ts';

/** Empty once the process has ended. */
function commandOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
  } catch {
    return '';
  }
}

const starterOf = ({ pid }) =>
  readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8')
    .split(' ')
    .map(Number)
    .find((child) => commandOf(child).includes('git-starter'));

test('a git command that hangs ends with the bot, with the process that started it, or else at the next start', async () => {
  const team = await dispatched('2');
  const [stuck, reached] = ['stuck', 'reached'].map((name) => join(team.root, name));
  writeFileSync(stuck, '');
  team.remote.hook(
    'pre-receive',
    `[ -e ${stuck} ] || exit 0; : > ${reached}; while [ -e ${stuck} ]; do sleep 0.1; done; exit 1`,
  );
  const pushes = () => processesIn(team.root).filter((command) => command.startsWith('git push --porcelain'));
  async function hanging() {
    await team.until(() => existsSync(reached));
    rmSync(reached);
    expect(pushes()).toHaveLength(1);
    return starterOf(team.bot);
  }

  await team.approve('before_commit');
  process.kill(await hanging(), 'SIGKILL');
  await team.until(() => pushes().length === 0);

  await team.press('Retry');
  const second = await hanging();
  await team.bot.stop('SIGKILL');
  await team.until(() => pushes().length === 0 && commandOf(second) === '');

  await team.start();
  const third = await hanging();
  team.bot.signal('SIGSTOP');
  process.kill(third, 'SIGKILL');
  await team.bot.stop('SIGKILL');
  expect(pushes()).toHaveLength(1);

  team.remote.hook('pre-receive', null);
  await team.start();
  await team.sees('The work is on team/plan');
  expect(pushes()).toEqual([]);
  rmSync(stuck);
});
