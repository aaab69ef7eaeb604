import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { finish } from '../../playground/model/steps.ts';
import { RECORDS } from '../support/rig.ts';
import { runScript, SHOP, task } from '../support/shop.ts';
import { rests } from '../support/store.ts';
import { dispatched, running, startTeam } from '../support/team.ts';

/** Gives the subject of the newest commit of each push to a code branch, which is what a CI service looks at. */
function watchPushes({ remote }) {
  remote.hook(
    'post-receive',
    `read old new ref; [ $ref = refs/heads/${RECORDS} ] || git log -1 --format=%s $new >> pushes`,
  );
  return () => readFileSync(join(remote.dir, 'pushes'), 'utf8').trim().split('\n');
}

test('a run works in an empty repository', async () => {
  const team = await running('Write a file', { files: {}, script: runScript([task('a')]) });
  await team.approve('before_commit');
  await team.reaches('complete');
  expect(team.remote.read(team.runBranch(), 'a.txt')).toBe('Write a.txt\n');
  expect(team.remote.branches()).toEqual([RECORDS, team.runBranch()].sort());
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

test("a run's code branch gets one push, which skips no CI, and its records share no history with it", async () => {
  const team = await startTeam({ script: runScript([task('a')]) });
  const pushes = watchPushes(team);
  await team.slack.command('run Write a file [skip ci]');
  await team.approve('before_subagent_dispatch');
  await team.approve('before_subagent_dispatch');
  await team.reaches('team-verify');
  await team.approve('before_commit');
  await team.reaches('complete');
  expect(pushes()).toEqual(['Write a file (skip ci)']);
  expect(() => team.remote.git('merge-base', RECORDS, team.runBranch())).toThrow();
  expect(team.remote.list(RECORDS).filter((path) => !path.includes(`/${team.runId()}/`))).toEqual([]);
});

test("a dispatch's result on a branch with no code is pushed at once, and skips no CI", async () => {
  const team = await dispatched('3', { script: finish({ status: 'blocked', questions: ['For whom?'] }) });
  await team.pushed('team/plan', 'progress.md', 'For whom?');
  expect(team.remote.git('log', '--format=%s', 'main..team/plan')).toBe(`Record the progress of ${team.runId()}\n`);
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

test("with push_to_base, a run's records stay off the base", async () => {
  const team = await running('Write a file', { script: runScript([task('a')]), repository: { push_to_base: true } });
  await team.approve('before_commit');
  await team.reaches('complete');
  expect(team.remote.list('main')).toEqual([...Object.keys(SHOP), 'a.txt'].sort());
  expect(team.remote.branches()).toEqual(['main', RECORDS]);
});
