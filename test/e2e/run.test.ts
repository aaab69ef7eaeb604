import { expect, test } from 'vitest';
import { finish, steps } from '../../playground/model/steps.ts';
import { RECORDS } from '../support/rig.ts';
import { bash, runScript, TOTAL, TOTAL_CHECK, task, WRONG_TOTAL, write } from '../support/shop.ts';
import { rests } from '../support/store.ts';
import { running, startTeam } from '../support/team.ts';

const totals = task('totals', { title: 'Add totals', done_when: [TOTAL_CHECK], files: ['src/total.js'] });
const stages = (state) => state.phase_history.map(({ phase }) => phase);
const started = (team) => [...new Set(team.model.requests.map(({ phaseId }) => phaseId.slice(8)))];

test('a run goes through all five stages, fails its check once, is fixed, and ends complete', async () => {
  const guide = task('guide', { done_when: ['The guide explains totals'] });
  const team = await startTeam({
    script: runScript([totals, { ...guide, depends_on: ['totals'] }], {
      'task-totals': steps(write('src/total.js', TOTAL), finish({ risks: ['No rounding'] })),
      // Its own criteria hold, but it breaks what the first task made.
      'task-guide': steps(bash(`echo guide > guide.txt && echo '${WRONG_TOTAL}' >> src/total.js`), finish()),
      'fix-1': steps(write('src/total.js', TOTAL), finish({ summary: 'Removed the override.' })),
    }),
  });
  await team.slack.command("run Add invoice totals & a guide, so that it's clear");
  await team.approve('before_subagent_dispatch');
  const graph = team.slack.textOf(await team.approve('before_subagent_dispatch'));
  expect(graph).toContain('Add totals');
  expect(graph).toContain('The guide explains totals');
  await team.checkpoint('before_commit');
  const id = team.runId();
  expect(team.runBranch()).toBeUndefined();
  await team.approve('before_commit');

  const state = await team.reaches('complete');
  const branch = team.runBranch();
  expect(stages(state)).toEqual([
    'team-plan',
    'team-prd',
    'team-exec',
    'team-verify',
    'team-fix',
    'team-verify',
    'complete',
  ]);
  expect(state).toMatchObject({
    task: "Add invoice totals & a guide, so that it's clear",
    active: false,
    execution: { tasks_total: 2, tasks_completed: 2, tasks_failed: 0 },
    fix_loop: { attempt: 1 },
  });
  expect(started(team)).toEqual([
    'explore',
    'plan',
    'prd',
    'task-totals',
    'task-guide',
    'verify-1',
    'fix-1',
    'verify-2',
  ]);
  expect(team.remote.read(branch, 'src/total.js')).toBe(TOTAL);
  const handoffs = team.remote.list(RECORDS).filter((path) => path.startsWith(`.omc/handoffs/${id}/`));
  expect(handoffs.map((path) => path.split('/').at(-1))).toEqual([
    'team-exec.md',
    'team-fix.md',
    'team-plan.md',
    'team-prd.md',
    'team-verify-2.md',
    'team-verify.md',
  ]);
  expect(team.remote.read(RECORDS, `.omc/handoffs/${id}/team-plan.md`)).toMatch(
    /^## Handoff: team-plan → team-prd\n[\s\S]*Keep prices in cents/,
  );
  expect(team.remote.read(RECORDS, `.omc/handoffs/${id}/team-exec.md`)).toContain('No rounding');
  expect(team.remote.read(RECORDS, `.planning/${id}/prd.md`)).toContain('Totals are in cents');
  expect(team.record('progress.md').match(/(?<=^### Phase r\w+-).*(?= Result)/gm)).toEqual(started(team));

  const verifier = team.model.requests.find(({ phaseId }) => phaseId === `${id}-verify-2`);
  expect(verifier.spec.done_when).toEqual(['Totals are in cents', TOTAL_CHECK, 'The guide explains totals']);
  expect(verifier.spec.inputs.files).toContain(`/records/.omc/handoffs/${id}/team-fix.md`);
  expect(team.model.requests.find(({ phaseId }) => phaseId === `${id}-fix-1`).system).toContain('Your role: debugger');
  expect(team.remote.git('rev-list', '--count', `main..${branch}`)).toBe('1\n');
  expect(team.remote.git('diff', '--name-only', 'main', branch)).toBe('guide.txt\nsrc/total.js\n');
  expect(team.cards()).toHaveLength(1);
});

test('a run whose check never passes fails after three fix rounds, though its verifier says pass', async () => {
  const script = runScript([totals], {
    'task-totals': steps(write('src/total.js', WRONG_TOTAL), finish()),
    'fix-\\d': finish(),
  });
  const team = await running('Add totals', { script });

  const state = await team.reaches('failed');
  expect(stages(state).filter((stage) => stage === 'team-fix')).toHaveLength(3);
  expect(state.fix_loop).toMatchObject({
    attempt: 3,
    last_failure_reason: expect.stringContaining('node test/total.js'),
  });
  expect(started(team).filter((name) => name.startsWith('verify'))).toHaveLength(4);
  expect(team.remote.read(RECORDS, state.artifacts.verify_report_path)).toContain('0 !== 450');
  expect(team.remote.read(team.runBranch(), 'src/total.js')).toBeUndefined();
  await team.sees('Defects remain after 3 fix rounds');

  await team.press('Review and push what there is');
  expect(team.slack.textOf(await team.approve('before_commit'))).toContain('This run failed');
  expect(await team.pushed(team.runBranch, 'src/total.js')).toBe(WRONG_TOTAL);
  expect((await team.reaches('failed')).active).toBe(false);
});

test('`verdict: fail` ends the run at once, and a rejected card does not end the push of its work', async () => {
  const verdict = finish({ verdict: 'fail', defects: [{ title: 'The task contradicts itself.' }] });
  const resolves = steps(write('a.txt', 'Both.\n'), finish());
  const team = await running('Write a', {
    config: {},
    script: runScript([task('a')], { 'verify-1': verdict, 'moved-1': resolves }),
  });
  const state = await team.reaches('failed');
  expect(stages(state)).not.toContain('team-fix');
  expect(state.fix_loop.last_failure_reason).toContain('The task contradicts itself');
  await team.sees('contradicts itself. The evidence');

  // A larger budget puts the agent that resolves the clash outside the approved limits.
  await rests(team);
  team.remote.commit(`team/${team.runId()}-write-a`, { 'a.txt': 'By hand.\n' });
  team.configure((settings) => Object.assign(settings, { budget: { max_tool_calls: 500 } }));
  await team.restart('SIGTERM');
  await team.press('Review and push what there is');
  await team.approve('before_commit');
  expect(team.slack.textOf(await team.reject('before_subagent_dispatch'))).toContain('Resolve the merge conflict');
  await team.checkpoint('before_subagent_dispatch');
  expect(started(team).at(-1)).toBe('verify-1');
  await team.approve('before_subagent_dispatch');
  await team.approve('before_commit');
  await team.pushed(team.runBranch, 'a.txt', 'Both.');
});

test("a verifier's defect goes to an executor, and the verifier's own edits are discarded", async () => {
  const team = await running('Write a', {
    script: runScript([task('a')], {
      'verify-1': steps(
        bash('echo mine > judge.txt; rm src/legacy.js'),
        finish({ verdict: 'fix', defects: [{ title: 'a.txt is curt' }] }),
      ),
      'fix-1': steps(write('a.txt', 'At length.\n'), finish()),
    }),
  });
  await team.approve('before_commit');
  await team.reaches('complete');
  expect(team.model.requests.find(({ phaseId }) => phaseId.endsWith('fix-1')).system).toContain('Your role: executor');
  expect(team.remote.read(team.runBranch(), 'a.txt')).toBe('At length.\n');
  expect(team.remote.list(team.runBranch())).toContain('src/legacy.js');
  expect(team.remote.list(team.runBranch())).not.toContain('judge.txt');
});

test('tasks behind a failed one start after the fix round', async () => {
  const team = await running('Write a and b', {
    script: runScript([task('a'), task('b', { depends_on: ['a'] })], {
      'task-a': steps(write('half.txt', 'half\n'), finish({ status: 'partial' })),
      'fix-1': steps(bash('cp half.txt a.txt'), finish()),
    }),
  });
  await team.approve('before_commit');
  const state = await team.reaches('complete');
  expect(stages(state).slice(2)).toEqual([
    'team-exec',
    'team-verify',
    'team-fix',
    'team-exec',
    'team-verify',
    'complete',
  ]);
  expect(started(team).slice(2)).toEqual(['task-a', 'verify-1', 'fix-1', 'task-b', 'verify-2']);
  expect(team.remote.list(team.runBranch())).toEqual(expect.arrayContaining(['a.txt', 'b.txt', 'half.txt']));
});

test('a rejected run is cancelled with its work kept, and a reply becomes one more task', async () => {
  const team = await running('Write a', {
    script: runScript([task('a')], { 'task-change-2': steps(bash('echo Kindly >> a.txt'), finish()) }),
  });
  await team.reject('before_commit');
  await team.reaches('cancelled');
  await team.asksForChanges();
  expect(team.remote.read(team.runBranch(), 'a.txt')).toBeUndefined();
  await team.reply('Be more polite.');
  await team.approve('before_commit');
  await team.reaches('complete');
  expect(team.remote.read(team.runBranch(), 'a.txt')).toBe('Write a.txt\nKindly\n');
  expect(started(team).slice(2)).toEqual(['task-a', 'verify-1', 'task-change-2', 'verify-2']);
  expect(team.model.requests.at(-1).spec.done_when).toContain('This request is met: Be more polite.');
});
