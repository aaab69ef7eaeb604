import { expect, test } from 'vitest';
import { finish, steps } from '../../playground/model/steps.ts';
import { RECORDS } from '../support/rig.ts';
import { bash, runScript, SHOP, task, write } from '../support/shop.ts';
import { asks, latch, requestsOf, stages, started } from '../support/stories.ts';
import { running, startTeam } from '../support/team.ts';

const writes = (id) => steps(write(`${id}.txt`, `${id}\n`), finish());

async function pushedWhole(team) {
  await team.approve('before_commit');
  return team.reaches('complete');
}

test('a task starts once its dependencies are merged, longest chain first, and never waits for a wave', async () => {
  const [slow, first] = [latch(), latch()];
  const team = await running('2:executor Write four files', {
    script: runScript(
      [task('slow'), task('last'), task('constructor'), task('next', { depends_on: ['constructor'] })],
      {
        'task-slow': slow.answer(writes('slow')),
        'task-constructor': first.answer(writes('constructor')),
        'task-next': steps(bash('cp constructor.txt next.txt'), finish()),
      },
    ),
  });
  await Promise.all([asks(team, 'task-slow'), asks(team, 'task-constructor')]);
  await team.sees(/🔄 \*slow\*.*\n▫️ \*last\*.*not started\n🔄 \*constructor\*.*\n▫️ \*next\*/);
  const entered = await team.reaches('team-exec');
  expect(entered.execution).toMatchObject({ workers_total: 2, workers_active: 2, tasks_total: 4 });

  first.open();
  await team.sees(/🔄 \*slow\*.*\n✅ \*last\*.*\n✅ \*constructor\*.*\n✅ \*next\*/);
  slow.open();
  expect((await pushedWhole(team)).execution).toMatchObject({ workers_active: 0, tasks_completed: 4 });
  expect(team.remote.read(team.runBranch(), 'next.txt')).toBe('constructor\n');
});

test('twenty workers work at the same time, and all their work arrives', async () => {
  const ids = Array.from({ length: 20 }, (_, i) => `t${i}`);
  const all = latch();
  const team = await running('Write twenty files --workers 20', {
    script: runScript(
      ids.map((id) => task(id, { done_when: [`${id}.txt is there`] })),
      { 'task-t\\d+': all.answer((turn) => writes(turn.phaseId.split('-').at(-1))) },
    ),
  });
  for (const id of ids) await asks(team, `task-${id}`);
  all.open();
  await pushedWhole(team);
  expect(team.remote.list(team.runBranch())).toEqual(expect.arrayContaining(ids.map((id) => `${id}.txt`)));
});

test('tasks that clash go to an agent with both sides, one after another, and no line is dropped', async () => {
  const ids = ['a', 'b', 'c', 'd'];
  const adds = (turn) => {
    const id = turn.phaseId.at(-1);
    return steps(bash(`touch ${id}.txt; echo ${id} >> list.txt`), finish());
  };
  const team = await running('Grow the list', {
    files: { ...SHOP, 'list.txt': 'start\n' },
    script: runScript(
      ids.map((id) => task(id)),
      {
        'task-\\w': adds,
        conflict: steps(finish(), bash("cat list.txt; sed -i '/^[<=>|]\\{7\\}/d' list.txt"), finish()),
      },
    ),
  });
  await pushedWhole(team);
  const lines = team.remote.read(team.runBranch(), 'list.txt').trim().split('\n');
  expect(lines.toSorted()).toEqual([...ids, 'start']);
  const resolvers = started(team).filter((name) => name.includes('conflict'));
  expect(resolvers).toHaveLength(3);
  const [, claimedEarly, looked] = requestsOf(team, resolvers[0]);
  expect(claimedEarly.last).toContain('still conflict markers in list.txt');
  expect(looked.last).toMatch(/<{7}.*\n[a-d]\n[\s\S]*={7}\n[a-d]\n>{7}/);
});

test('workers that wait for people hold up no other, and each answer reaches its own question', async () => {
  const blocked = (id) =>
    steps(finish({ status: 'blocked', questions: [`What goes into ${id}?`] }), (turn) =>
      steps({}, write(`${id}.txt`, /Use \w+/.exec(turn.last)?.[0] ?? ''), finish()),
    );
  const team = await running('1:executor Write four files', {
    script: runScript([task('tidy'), task('a'), task('b'), task('free')], {
      'task-tidy': steps(bash('touch tidy.txt; rm src/legacy.js'), finish()),
      'task-a': blocked('a'),
      'task-b': blocked('b'),
    }),
  });
  await team.sees(/✋ \*tidy\*.*before_destructive_edit[\s\S]*✅ \*free\*/);
  await team.asked('Q2');
  await team.reply('Use something');
  await team.sees('starting with Q1 or Q2');
  await team.reply('q2: Use bananas');
  await asks(team, 'task-b', 2);
  await team.reply('Use apples');
  await team.approve('before_destructive_edit');
  await pushedWhole(team);
  const read = (path) => team.remote.read(team.runBranch(), path);
  expect([read('a.txt'), read('b.txt'), read('src/legacy.js')]).toEqual(['Use apples', 'Use bananas', undefined]);
  expect(team.record('progress.md')).toMatch(/What goes into b\?(?:(?!### Phase)[\s\S])*Use bananas/);
});

test('an invalid graph goes back to the planner with the reason; one that stays so cancels the run', async () => {
  const plans = [
    [task('a', { depends_on: ['b'] }), task('b', { depends_on: ['a'] })],
    [task('a', { depends_on: ['ghost'] }), task('a-conflict')],
    [task('a', { done_when: [] })],
    [task('a')],
  ];
  const team = await startTeam({ script: runScript([], { plan: steps(...plans.map((tasks) => finish({ tasks }))) }) });
  await team.slack.command('run Write a');
  await team.approve('before_subagent_dispatch');
  await team.reaches('cancelled');
  await team.sees(/cannot continue[\s\S]*has no criteria/);
  await team.press('Resume');
  await team.approve('before_subagent_dispatch');
  await team.checkpoint('before_commit');
  expect(
    requestsOf(team, 'plan')
      .slice(1)
      .map(({ last }) => last),
  ).toEqual([
    expect.stringContaining('cycle: a → b → a'),
    expect.stringMatching(/unknown id "ghost"[\s\S]*keeps for merge conflicts/),
    expect.stringContaining('has no criteria'),
  ]);
  expect(requestsOf(team, 'explore')).toHaveLength(1);
});

test('a failed task counts as done only once the verifier finds its criteria to hold', async () => {
  const criterion = 'The greeting says "héllo" & <nothing> else';
  const judged = (met, evidence) =>
    finish({
      verdict: met ? 'pass' : 'fix',
      defects: met ? [] : [{ title: 'Wrong greeting' }],
      evidence: [{ criterion, met, evidence }],
    });
  const second = latch();
  const team = await running('Greet', {
    config: { budget: { max_tool_calls: 2 } },
    script: runScript([task('a', { done_when: [criterion, '`test -f a.txt` exits 0'] })], {
      'task-a': write('a.txt', 'hi\n'),
      'verify-[12]': judged(false, 'a.txt:1 says hi'),
      'fix-1': finish(),
      'fix-2': second.answer(steps(write('a.txt', 'héllo\n'), finish())),
      'verify-3': judged(true, 'a.txt:1 says héllo'),
    }),
  });
  await team.press('Skip');
  await asks(team, 'fix-2');
  await team.sees(/fix 2 of 3[\s\S]*❌ \*a\*/);
  second.open();
  const state = await pushedWhole(team);
  expect(state.execution).toMatchObject({ tasks_completed: 1, tasks_failed: 0 });
  expect(requestsOf(team, 'verify-3')[0].spec.done_when).toContain(criterion);
  expect(team.remote.read(RECORDS, state.artifacts.verify_report_path)).toMatch(
    /\*\*Met:\*\* The greeting.*\n.*a\.txt:1 says héllo\n.*\*\*Met:\*\* `test -f a.txt`.*\n.*The bot ran/,
  );
});

test('a dispatch outside the approved limits asks again, and does not start when rejected', async () => {
  const team = await running('1:scribe Write a', {
    files: { ...SHOP, '.claude/agents/scribe.md': '---\nname: scribe\n---\nYou write by hand.\n' },
    script: runScript([task('change-2')], {
      'task-change-2': writes('change-2'),
      'task-change-3': steps(bash('echo Kindly >> change-2.txt'), finish()),
    }),
  });
  await team.reject('before_commit');
  await team.asksForChanges();
  await team.reply('Be more polite.');
  const card = await team.reject('before_subagent_dispatch');
  expect(team.slack.textOf(card)).toContain('outside what was approved. The agent scribe was not approved');
  await team.offered('Resume');
  expect(started(team)).not.toContain('task-change-3');

  await team.slack.command('resume');
  await team.approve('before_subagent_dispatch');
  await pushedWhole(team);
  expect(requestsOf(team, 'task-change-3')[0].system).toContain('You write by hand.');
});

test('under --auto-approve the reviewer lets a verified run out', async () => {
  const review = finish({ decision: 'approve', reason: 'It is what was asked.' });
  // A file that a check names would be left to a person.
  const tasks = [task('a', { done_when: ['`grep -q Write *.txt` exits 0'] })];
  const team = await running('Write a --auto-approve', { script: runScript(tasks, { review }) });
  const state = await team.reaches('complete');
  expect(stages(state)).toEqual(['team-plan', 'team-prd', 'team-exec', 'team-verify', 'complete']);
  expect(requestsOf(team, 'review')[0].first).toContain('+Write a.txt');
  expect(team.remote.git('log', '-1', team.runBranch())).toContain('Approved-by: reviewer');
});

test('a run that the reviewer rejected goes to a person when it is resumed', async () => {
  const review = finish({ decision: 'reject', reason: 'Too curt.' });
  const team = await running('Write a --auto-approve', { script: runScript([task('a')], { review }) });
  await team.reaches('cancelled');
  await team.slack.command('resume');
  expect(team.slack.textOf(await team.approve('before_commit'))).toContain('Too curt.');
  await team.reaches('complete');
  expect(started(team).slice(2)).toEqual(['task-a', 'verify-1', 'review']);
});
