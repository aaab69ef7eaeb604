import { expect, test } from 'vitest';
import { finish, steps } from '../../playground/model/steps.ts';
import { RECORDS } from '../support/rig.ts';
import { judges, runScript, task, write } from '../support/shop.ts';
import { asks, latch } from '../support/stories.ts';
import { startTeam } from '../support/team.ts';

test('a run that is cancelled and resumed on its way leaves the same handoffs as one that is not', async () => {
  const fixer = latch();
  const team = await startTeam({
    script: runScript([task('a')], {
      'verify-1': judges({ verdict: 'fix', defects: [{ title: 'a.txt is curt' }] }),
      'fix-1': fixer.answer(steps(write('a.txt', 'Kindly.\n'), finish({ decided: ['Say kindly'] }))),
    }),
  });
  async function interrupt() {
    await team.slack.command('cancel');
    await team.until(() => team.slack.buttonsOf(team.card()).includes('Resume'));
    await team.until(() => !team.slack.messages.some((message) => team.slack.buttonsOf(message).includes('Approve')));
    await team.slack.command('resume');
    await team.until(() => team.slack.buttonsOf(team.card()).includes('Cancel'));
  }
  async function handoffs() {
    await team.reaches('complete');
    const paths = team.remote.list(RECORDS).filter((path) => path.startsWith(`.omc/handoffs/${team.runId()}/`));
    const textOf = (path) => team.remote.read(RECORDS, path).replaceAll(team.runId(), 'run');
    return Object.fromEntries(paths.map((path) => [path.split('/').at(-1), textOf(path)]));
  }
  async function interruptAt(checkpoint) {
    await team.checkpoint(checkpoint);
    await interrupt();
    await team.approve(checkpoint);
  }

  await team.slack.command('run Write a');
  await team.approve('before_subagent_dispatch');
  await interruptAt('before_subagent_dispatch');
  await asks(team, 'fix-1');
  await interrupt();
  fixer.open();
  await interruptAt('before_commit');
  const interrupted = await handoffs();

  await team.slack.command('run Write a');
  for (const name of ['before_subagent_dispatch', 'before_subagent_dispatch', 'before_commit'])
    await team.approve(name);
  expect(interrupted).toEqual(await handoffs());
  expect(interrupted['team-fix.md']).toContain('Say kindly');
});
