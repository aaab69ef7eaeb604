import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addsTotal } from '../support/shop.ts';
import { latch } from '../support/stories.ts';
import { dispatched } from '../support/team.ts';
import { processesIn } from './evidence.ts';

/** Empty once the process has ended. */
const commandOf = (pid) => spawnSync('cat', [`/proc/${pid}/cmdline`], { encoding: 'utf8' }).stdout;
const childrenOf = (parent) =>
  readFileSync(`/proc/${parent}/task/${parent}/children`, 'utf8')
    .match(/\d+/g)
    .map((pid) => ({ pid, command: commandOf(pid) }));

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

test("the bot's git processes end with it, and are replaced when they die first", async () => {
  const later = latch();
  const team = await dispatched('2', { script: later.answer(addsTotal) });
  await team.until(() => team.model.requests.length > 0);
  const helpers = () => childrenOf(team.bot.pid).filter(({ command }) => /git-starter|cat-file/.test(command));
  const isGone = ({ pid }) => commandOf(pid) === '';
  const first = helpers();
  expect(first.some(({ command }) => command.includes('git-starter'))).toBe(true);
  for (const { pid } of first) spawnSync('sh', ['-c', `kill -KILL ${pid}`]);
  await team.until(() => first.every(({ pid }) => !existsSync(`/proc/${pid}`)));

  later.open();
  await team.approve('before_commit');
  await team.pushed('team/plan', 'src/total.js');
  await team.sees('The work is on team/plan');
  const second = helpers();
  expect(second).not.toEqual([]);
  await team.bot.stop('SIGKILL');
  await team.until(() => second.every(isGone));
});
