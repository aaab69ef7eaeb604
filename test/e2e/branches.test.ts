import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { finish } from '../../src/playground/model/steps.ts';
import { crew, SHOP, task } from '../support/shop.ts';
import { rests } from '../support/store.ts';
import { dispatched, running, startTeam } from '../support/team.ts';

/** Gives the subject of each push's newest commit, which is what a CI service looks at. */
function watchPushes({ remote }) {
  remote.hook('post-receive', 'read old new ref; git log -1 --format=%s $new >> pushes');
  return () => readFileSync(join(remote.dir, 'pushes'), 'utf8').trim().split('\n');
}

test('a run works in an empty repository', async () => {
  const team = await running('Write a file', { files: {}, script: crew([task('a')]) });
  await team.approve('before_commit');
  await team.reaches('complete');
  expect(team.remote.read(team.runBranch(), 'a.txt')).toBe('Write a.txt\n');
  expect(team.remote.branches()).toEqual([team.runBranch()]);
});

test('--base starts from a feature branch, on a branch of its own, whatever the default is called', async () => {
  const team = await startTeam({ defaultBranch: 'release/2.x' });
  team.remote.commit('feature/tax', { 'tax.txt': '20\n' }, 'Add the rate');
  await team.slack.command('dispatch 2 --base feature/vat');
  await team.sees('has no branch feature/vat');
  await team.slack.command('dispatch 2 --base feature/tax');
  await team.approve('before_subagent_dispatch');
  await team.approve('before_commit');
  const branch = () => team.remote.branches().find((name) => name.startsWith('team/plan-feature-tax'));
  await team.pushed(branch, 'src/total.js');
  expect(team.remote.git('log', '--format=%s', branch())).toBe('Add invoice totals\nAdd the rate\nStart\n');
  expect(team.remote.branches()).toEqual(['feature/tax', 'release/2.x', branch()]);
});

test('with push_to_base, approved work goes onto the base as it is by then', async () => {
  const team = await dispatched('2', { repository: { push_to_base: true } });
  expect(team.slack.textOf(await team.checkpoint('before_commit'))).toMatch(/Changes.* for `?main/);
  expect(team.remote.list('main')).toEqual(Object.keys(SHOP).sort());
  team.remote.commit('main', { 'notes.txt': 'by hand\n' }, 'Add notes');
  await team.approve('before_commit');
  await team.pushed('main', 'src/total.js');
  expect(team.remote.git('log', '--format=%s', 'main')).toBe('Add invoice totals\nAdd notes\nStart\n');
  expect(team.remote.branches()).toEqual(['main']);
});

test("a run's records skip CI, and its last push, with the code, is the only one that does not", async () => {
  const team = await startTeam({ script: crew([task('a')]) });
  const pushes = watchPushes(team);
  await team.slack.command('run Write a file [skip ci]');
  await team.approve('before_subagent_dispatch');
  await team.approve('before_subagent_dispatch');
  await team.reaches('team-verify');
  await team.approve('before_commit');
  await team.sees('Complete. The work is on');
  expect(pushes().at(-1)).toBe('Write a file (skip ci)');
  expect(new Set(pushes().slice(0, -1))).toEqual(new Set([`Record the progress of ${team.runId()} [skip ci]`]));
});

test("on a branch with code, a dispatch's blocked result and its answer wait for its end", async () => {
  const team = await startTeam({ script: finish({ status: 'blocked', questions: ['For whom?'] }) });
  team.remote.commit('team/plan', { 'src/tax.js': '' });
  const pushes = watchPushes(team);
  await team.slack.command('dispatch 3');
  await team.approve('before_subagent_dispatch');
  await team.asked('Q1');
  await team.reply('New staff.');
  await team.asked('Q2');
  await team.press('Cancel');
  await rests(team);

  expect(pushes()).toEqual([`Record the progress of ${team.runId()}`]);
  expect(team.remote.read('team/plan', 'progress.md')).toMatch(/blocked[\s\S]*New staff\.[\s\S]*blocked/);
});

test("on a branch with code, a run's records wait for its end, and then do not skip CI", async () => {
  const team = await startTeam({ script: crew([task('a')]) });
  team.remote.commit('main', { 'notes.txt': '' });
  await team.slack.command('run Write a file');
  await team.approve('before_subagent_dispatch');
  await team.checkpoint('before_subagent_dispatch');
  await rests(team);
  team.remote.commit(team.runBranch(), { 'src/tax.js': '' });
  const pushes = watchPushes(team);
  await team.approve('before_subagent_dispatch');
  await team.checkpoint('before_commit');
  await team.slack.command('cancel');
  await team.reaches('cancelled');
  await rests(team);
  expect(pushes()).toEqual([`Record the progress of ${team.runId()}`]);
  expect(team.remote.list(team.runBranch())).toContain(`.omc/handoffs/${team.runId()}/team-exec.md`);
});
