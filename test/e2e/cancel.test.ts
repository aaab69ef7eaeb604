import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { finish, steps } from '../../playground/model/steps.ts';
import { removeAfterKill } from '../support/bot.ts';
import { createDatabase } from '../support/postgres.ts';
import { RECORDS } from '../support/rig.ts';
import { addsTotal, bash, judges, runScript, SHOP, task, write } from '../support/shop.ts';
import { asks, latch, requestsOf, stages, started } from '../support/stories.ts';
import { dispatched, running, startTeam } from '../support/team.ts';

function isRunning(mark) {
  return readdirSync('/proc').some((pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8').startsWith(mark);
    } catch {
      return false;
    }
  });
}

test('cancel ends streams and processes and outlasts a restart; resume redoes nothing that was finished', async () => {
  const mark = `sleeper-${process.pid}`;
  const later = latch();
  const team = await running('Write three files', {
    script: runScript(
      [task('done'), task('thinks', { depends_on: ['done'] }), task('sleeps', { depends_on: ['done'] })],
      {
        'task-thinks': steps(write('thinks.txt', 'kept\n'), later.answer(finish())),
        'task-sleeps': steps(bash(`(exec -a ${mark} sleep 600) & wait`), finish()),
      },
    ),
  });
  const stream = await asks(team, 'task-thinks', 2);
  await team.until(() => isRunning(mark));
  const oldCard = await team.press('Cancel');
  await team.until(() => stream.aborted && !isRunning(mark));
  expect(await team.reaches('cancelled')).toMatchObject({
    active: false,
    cancel: { requested: true, preserve_for_resume: true },
    execution: { workers_active: 0, tasks_total: 3, tasks_completed: 1 },
  });

  const before = team.model.requests.length;
  await team.restart();
  await team.slack.command('cancel');
  await team.sees('no run to cancel');
  expect([team.model.requests.length, isRunning(mark)]).toEqual([before, false]);

  await team.slack.command('resume');
  await team.until(() => isRunning(mark));
  await team.slack.click(oldCard, 'Cancel');
  await team.sees('has been resumed since that button was posted');
  later.open();
  await team.sees(/✅ \*thinks\*/);
  expect(requestsOf(team, 'task-thinks').map(({ index }) => index)).toEqual([0, 1, 1]);
  expect(['explore', 'plan', 'task-done'].map((name) => requestsOf(team, name).length)).toEqual([1, 1, 2]);

  await team.slack.command('cancel --discard');
  await team.until(async () => !(await team.reaches('cancelled')).cancel.preserve_for_resume && !isRunning(mark));
  await team.slack.command(`resume ${team.runId()}`);
  await team.sees('cancelled with --discard, so its work is gone');
});

test('a run is cancelled and resumed in every stage, and each agent still does its work once', async () => {
  const names = ['plan', 'prd', 'task-a', 'verify-1', 'fix-1'];
  const latches = Object.fromEntries(names.map((name) => [name, latch()]));
  const usual = runScript([task('a', { done_when: ['a.txt is polite'] })], {
    'verify-1': judges({ verdict: 'fix', defects: [{ title: 'a.txt is curt' }] }),
    'fix-1': steps(write('a.txt', 'Kindly.\n'), finish()),
  });
  const team = await startTeam({ script: (turn) => latches[turn.phaseId.slice(8)]?.answer(usual) ?? usual });
  await team.slack.command('run Write a');
  await team.approve('before_subagent_dispatch');
  for (const name of names) {
    if (name === 'task-a') await team.approve('before_subagent_dispatch');
    const stream = await asks(team, name);
    await team.slack.command('cancel');
    await team.until(() => stream.aborted);
    await team.slack.command('resume');
    await asks(team, name, 2);
    latches[name].open();
  }

  const stale = structuredClone(await team.checkpoint('before_commit'));
  await team.slack.command('cancel');
  await team.slack.click(stale, 'Approve');
  await team.sees('out of date');
  await team.sees(/⌛ \*No longer open/);
  expect(team.remote.read(team.runBranch(), 'a.txt')).toBeUndefined();
  await team.offered('Resume');
  await team.slack.command('resume');
  await team.approve('before_commit');

  const state = await team.reaches('complete');
  expect(team.remote.read(team.runBranch(), 'a.txt')).toBe('Kindly.\n');
  expect(started(team)).toEqual(['explore', ...names, 'verify-2']);
  expect(state.fix_loop.attempt).toBe(1);
  expect(stages(state).filter((stage) => stage === 'cancelled')).toHaveLength(6);
});

test('cancel loses only to a push that has begun, and the phase after it does not start', async () => {
  const team = await dispatched('2-3', { script: addsTotal });
  const [begun, go] = [join(team.root, 'begun'), join(team.root, 'go')];
  await team.checkpoint('before_commit');
  team.remote.hook('pre-receive', `touch ${begun}; while [ -d ${team.root} -a ! -f ${go} ]; do sleep 0.05; done`);
  await team.approve('before_commit');
  await team.until(() => existsSync(begun));
  await team.slack.command('cancel');
  await team.sees('An approved push has begun');
  writeFileSync(go, '');
  await team.offered('Resume');
  expect(team.remote.list('team/plan')).toContain('src/total.js');
  expect(team.slack.textOf(team.card())).toMatch(/\*3\*.*not started/);

  await team.press('Resume');
  await asks(team, '3');
  expect(requestsOf(team, '2')).toHaveLength(2);
});

test('cancel beats the Retry of a push that failed', async () => {
  const team = await dispatched('2');
  await team.checkpoint('before_commit');
  team.remote.hook('pre-receive', 'echo closed for stocktaking; exit 1');
  await team.approve('before_commit');
  const stale = structuredClone(await team.offered('Retry'));
  team.remote.hook('pre-receive', null);
  await team.slack.command('cancel');
  await team.slack.click(stale, 'Retry');
  await team.sees('out of date');
  expect(team.remote.list('team/plan')).not.toContain('src/total.js');
  await team.press('Resume');
  await team.pushed('team/plan', 'src/total.js');
});

async function loseDatabase(team) {
  await team.bot.stop();
  await removeAfterKill(team.env.TEAM_DATA_DIR);
  if (team.env.DATABASE_URL) team.env.DATABASE_URL = await createDatabase(process.env.TEST_POSTGRES_URL);
  await team.start();
}

test('a run is picked up from its records alone, with its base and its agent, after a new approval', async () => {
  const stuck = latch();
  const tasks = [task('a'), task('b', { depends_on: ['a'] })];
  const team = await startTeam({
    files: { ...SHOP, '.claude/agents/scribe.md': '---\nname: scribe\n---\nYou write by hand.\n' },
    script: runScript(tasks, {
      'task-b': finish({ status: 'partial', summary: 'Ran out of ink.' }),
      'verify-1': stuck.answer(finish()),
    }),
  });
  team.remote.commit('release', { 'release.txt': '1.0\n' });
  team.remote.commit('main', { 'unreleased.txt': 'soon\n', 'progress.md': '# Progress\n\nOn main.\n' });
  await team.slack.command('run 2:scribe Write a and b --base release');
  await team.approve('before_subagent_dispatch');
  await team.approve('before_subagent_dispatch');
  await team.reaches('team-verify');
  const id = team.runId();
  const progress = `.planning/${id}/progress.md`;
  await team.pushed(RECORDS, progress, 'Ran out of ink.');

  await loseDatabase(team);
  team.model.script = runScript(tasks);
  team.model.requests.length = 0;
  await team.slack.command(`resume ${id}`);
  // The approval in the branch's history does not count, however often the run is resumed.
  await team.reject('before_subagent_dispatch');
  await team.reaches('cancelled');
  await team.slack.command('resume');
  const graph = team.slack.textOf(await team.approve('before_subagent_dispatch'));
  expect(graph).toMatch(/Write a\.txt[\s\S]*Write b\.txt/);
  await team.approve('before_commit');
  await team.reaches('complete');

  expect(started(team)).toEqual(['task-a', 'task-b', 'verify-1']);
  expect(requestsOf(team, 'task-a')[0].system).toContain('You write by hand.');
  expect(team.remote.list(team.runBranch())).toEqual(expect.arrayContaining(['a.txt', 'b.txt', 'release.txt']));
  expect(team.remote.list(team.runBranch())).not.toContain('unreleased.txt');
  const entries = team.remote.read(RECORDS, progress).matchAll(/task-b Result[\s\S]*?Status:\*\* (\w+)/g);
  expect([...entries].map(([, status]) => status)).toEqual(['partial', 'complete']);

  await loseDatabase(team);
  await team.slack.command(`resume ${id}`);
  await team.sees(`${id} cannot be resumed. The run is already complete.`);
});

test('a discarded run is not picked up from its records either', async () => {
  const team = await startTeam({ script: runScript([task('a')]) });
  await team.slack.command('run Write a');
  await team.approve('before_subagent_dispatch');
  await team.checkpoint('before_subagent_dispatch');
  await team.slack.command('cancel --discard');
  await team.reaches('cancelled');
  await loseDatabase(team);
  await team.slack.command(`resume ${team.runId()}`);
  await team.sees('The run was cancelled with --discard');
  await team.slack.command('resume r000000');
  await team.sees('no branch team/r000000-');
});
