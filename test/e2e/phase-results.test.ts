import { expect, test } from 'vitest';
import { finish, steps } from '../../playground/model/steps.ts';
import { addsTotal, write } from '../support/shop.ts';
import { rests } from '../support/store.ts';
import { asks, latch } from '../support/stories.ts';
import { dispatched, startTeam } from '../support/team.ts';

/** What `/team plan` says of each phase, by its id. */
async function listed(team) {
  const pages = () => team.slack.messages.filter((message) => message.text.includes('phases complete'));
  const before = pages().length;
  await team.slack.command('plan');
  const text = team.slack.textOf(await team.until(() => pages()[before]));
  return Object.fromEntries([...text.matchAll(/\*(\d+)\* .*? · (\w+)/g)].map(([, id, state]) => [id, state]));
}

const plan = (title, ...phases) =>
  `# ${title}\n\n${phases.map(([name, step], i) => `### Phase ${i + 1}: ${name}\n- [ ] ${step}\n`).join('\n')}`;
const FIRST = plan('Shop', ['Prepare', 'Write the guide'], ['Finish', 'Publish the guide']);

test('a result counts only for the phase that it was for, and the card asks where that is in doubt', async () => {
  const script = steps(write('guide.md', 'Guide.\n'), finish());
  const team = await dispatched('1', { files: { 'task_plan.md': FIRST }, script });
  await team.approve('before_commit');
  await team.offered('Dispatch next phase');
  team.remote.git('update-ref', 'refs/heads/main', 'team/plan');

  team.remote.commit('main', { 'task_plan.md': `${FIRST.replace('the guide', 'the **guide**.')}\n## Notes\nSoon.\n` });
  expect(await listed(team)).toEqual({ 1: 'complete', 2: 'open' });
  for (const next of [
    FIRST.replace('Shop', 'Orders'),
    FIRST.replace('Write the guide', 'Back up the orders table'),
    plan('Shop', ['Back up the orders table', 'Dump it'], ['Drop the orders table', 'Drop it']),
  ]) {
    team.remote.commit('main', { 'task_plan.md': next });
    expect(await listed(team)).toEqual({ 1: 'open', 2: 'open' });
  }
  await team.slack.command('dispatch all');
  const card = team.slack.textOf(await team.checkpoint('before_subagent_dispatch'));
  expect(card).toMatch(/Back up the orders table[\s\S]*Drop the orders table/);
  expect(card).toContain('has a complete result that may be for phase 1');
});

test('a result that names only a number is for the plan of its time', async () => {
  const progress = '# Progress\n\n### Phase 1 Result\n<!-- team-dispatch: r1-1 -->\n\n**Status:** complete\n';
  const team = await startTeam({ files: { 'task_plan.md': FIRST, 'progress.md': progress } });
  team.remote.commit('main', { 'task_plan.md': FIRST.replace('Publish', 'Print') });
  expect(await listed(team)).toEqual({ 1: 'complete', 2: 'open' });
  team.remote.commit('main', { 'task_plan.md': FIRST.replace('Prepare', 'Back up') });
  expect(await listed(team)).toEqual({ 1: 'open', 2: 'open' });
  team.remote.commit('main', { 'progress.md': `${progress}\n### Phase 1 Result\n\n**Status:** complete\n` });
  expect(await listed(team)).toEqual({ 1: 'complete', 2: 'open' });
});

test('a finished phase stays complete when another attempt at it is discarded', async () => {
  const team = await dispatched('2');
  await team.approve('before_commit');
  await team.offered('Dispatch next phase');
  team.model.script = steps(write('more.txt', 'More.\n'), finish());
  await team.slack.command('dispatch 2');
  await team.approve('before_subagent_dispatch');
  await team.reject('before_commit');
  await team.asksForChanges();
  await team.slack.command('cancel --discard');
  await team.pushed('team/plan', 'progress.md', '**Status:** blocked');
  await rests(team);
  expect((await listed(team))[2]).toBe('complete');
});

test('a second dispatch of a phase is warned of the first, and /team plan shows what runs and what waits', async () => {
  const later = latch();
  const team = await dispatched('2-3', { script: later.answer(addsTotal) });
  await asks(team, '2');
  const first = team.runId();
  expect(await listed(team)).toEqual({ 1: 'complete', 2: 'running', 3: 'waiting', 4: 'open' });
  await team.slack.command('dispatch 2');
  const card = team.slack.textOf(await team.reject('before_subagent_dispatch'));
  expect(card).toContain(`Phase 2 is already running in run ${first}`);
  later.open();
  await team.checkpoint('before_commit');
  expect((await listed(team))[2]).toBe('waiting');
});
