import { renameSync } from 'node:fs';
import { expect, test } from 'vitest';
import { finish, say, steps } from '../../playground/model/steps.ts';
import { addsTotal, bash, judges, runScript, TOTAL, task, write } from '../support/shop.ts';
import { asks, latch, requestsOf, sendBack, stages, started } from '../support/stories.ts';
import { dispatched, running, startTeam } from '../support/team.ts';

const REFUSES_WORKFLOWS = `while read old new ref; do
  if git ls-tree -r --name-only $new | grep -q workflows/; then echo "refusing to create ci.yml without the workflow scope"; exit 1; fi
done`;

test('Send back on a push card asks what to change, and gives that to the agent', async () => {
  const script = steps(write('src/total.js', TOTAL), finish(), write('NOTES.md', 'Cents.\n'), finish());
  const team = await dispatched('2', { script });
  await team.checkpoint('before_commit');
  await team.reply('Could it have notes?');
  await team.sees(/No agent reads that reply.*press Send back/);

  await team.press('Send back');
  const form = await team.until(() => team.slack.views.find((view) => view.open));
  expect((await team.slack.submit(form, { changes: ' ' })).payload.errors.changes).toContain('Say what should change');
  await team.slack.submit(form, { changes: 'Add notes & <units>' });
  expect((await asks(team, '2', 3)).last).toContain('Add notes & <units>');
  await team.sees('NOTES.md');
  await team.until(() => team.raised('Push 2 changed files')[0]);
  await team.approve('Push 2 changed files');
  await team.pushed('team/plan', 'NOTES.md');
  expect(team.remote.read('team/plan', 'progress.md')).toMatch(/Changes requested[\s\S]*From member.*Add notes/);
});

test('a push card that the agent asked for before its return can be sent back too', async () => {
  const asksToCommit = say('HITL_CHECKPOINT: before_commit');
  const script = steps(write('src/total.js', TOTAL), asksToCommit, write('NOTES.md', 'Cents.\n'), finish());
  const team = await dispatched('2', { script });
  await sendBack(team, 'Add notes', 'before_commit');
  expect((await asks(team, '2', 3)).last).toMatch(/sent it back[\s\S]*Add notes/);
  await team.approve('Push 2 changed files');
  await team.pushed('team/plan', 'NOTES.md');
});

test('a task graph is sent back by the button, and by a reply once it is rejected', async () => {
  const vague = (id) => task(id, { done_when: [`${id}.txt is polite`] });
  const graphs = [[vague('a')], [vague('b')], [task('c')]].map((tasks) => finish({ tasks }));
  const team = await startTeam({
    script: runScript([], { plan: steps(...graphs), 'prd-2': finish({ acceptance: ['It is b'] }) }),
  });
  await team.slack.command('run Write a file');
  await team.approve('before_subagent_dispatch');
  await sendBack(team, 'Write b, not a');
  expect((await asks(team, 'plan', 2)).last).toContain('Write b, not a');
  expect((await asks(team, 'prd-2')).first).toContain('Write b, not a');

  expect(team.slack.textOf(await team.reject('before_subagent_dispatch'))).toMatch(/Write b\.txt[\s\S]*It is b/);
  await team.asked('Q1');
  await team.reply('No, c');
  expect(team.slack.textOf(await team.approve('before_subagent_dispatch'))).toContain('Write c.txt');
  await team.approve('before_commit');
  await team.reaches('complete');
  expect(started(team)).toEqual(['explore', 'plan', 'prd', 'prd-2', 'task-c', 'verify-1']);
  expect(team.record('task_plan.md')).toContain('Write c.txt');
});

test('a file that the remote refuses is sent back with the reason, and costs no fix round', async () => {
  const team = await running('Write a', {
    script: runScript([task('a')], {
      'task-a': steps(write('a.txt', 'a\n'), write('.github/workflows/ci.yml', 'on: push\n'), finish()),
      'task-change-2': steps(bash('mv .github/workflows/ci.yml ci.yml'), finish()),
    }),
  });
  team.remote.hook('pre-receive', REFUSES_WORKFLOWS);
  await team.approve('before_commit');
  expect(team.slack.buttonsOf(await team.asked('Q1'))).toEqual(['Send back', 'Retry', 'Reject', 'Full spec']);
  await team.reply('Leave the workflow for me to install');
  expect((await asks(team, 'task-change-2')).first).toMatch(/Leave the workflow[\s\S]*without the workflow scope/);
  await team.approve('before_commit');
  expect(stages(await team.reaches('complete'))).not.toContain('team-fix');
  expect(team.remote.list(team.runBranch())).toEqual(expect.arrayContaining(['a.txt', 'ci.yml']));
});

test('a request that contradicts a criterion outranks it for the verifier and the fixer, and can still be pushed', async () => {
  const team = await running('Write a and b', {
    script: runScript([task('a'), task('b')], {
      'task-change-3': steps(bash('rm b.txt'), finish()),
      'fix-1': finish({ status: 'partial', summary: 'b.txt was dropped on request.' }),
      'verify-3': judges({ verdict: 'fail', defects: [{ title: 'The check needs the file that was dropped' }] }),
    }),
  });
  await sendBack(team, 'Leave b.txt out', 'before_commit');
  await team.approve('before_destructive_edit');
  for (const name of ['verify-2', 'fix-1']) {
    expect((await asks(team, name)).first).toMatch(/member: Leave b\.txt out\s+Each outranks the criteria/);
  }
  await team.press('Review and push what there is');
  expect(team.slack.textOf(await team.approve('Push 1 changed file'))).toMatch(/test -f b\.txt`? failed/);
  await team.pushed(team.runBranch, 'a.txt');
  expect(team.remote.list(team.runBranch())).not.toContain('b.txt');
});

test('a diff that is too large to review names its file, and can be sent back', async () => {
  const log = bash('yes "a line of a log that nobody meant to keep" | head -c 22000000 > debug.log');
  const team = await dispatched('2', {
    script: steps(write('src/total.js', TOTAL), log, finish(), bash('rm debug.log'), finish()),
  });
  const card = await team.asked('Q1');
  expect(team.slack.textOf(card)).toMatch(/over 20 MB.*debug\.log \(22\.\d MB\)/);
  expect(team.slack.buttonsOf(card)).toEqual(['Send back', 'Reject', 'Full spec']);
  await sendBack(team, 'Remove the log', 'Q1');
  await team.approve('before_commit');
  await team.pushed('team/plan', 'src/total.js');
  expect(team.remote.git('log', '--all', '--name-only')).not.toContain('debug.log');
});

test("a failed run's work can be sent back, and is then offered again", async () => {
  const team = await running('Write a', {
    script: runScript([task('a')], {
      'verify-1': judges({ verdict: 'fail', defects: [{ title: 'The tone cannot be judged' }] }),
      'task-change-2': steps(write('a.txt', 'Kindly.\n'), finish()),
    }),
  });
  await sendBack(team, 'Just say kindly', 'Q1');
  expect((await asks(team, 'task-change-2')).first).toMatch(/Just say kindly[\s\S]*tone cannot be judged/);
  await team.asked('Q2');
  await team.press('Review and push what there is', 'Q2');
  expect(team.slack.textOf(await team.approve('before_commit'))).toContain('This run failed');
  await team.pushed(team.runBranch, 'a.txt', 'Kindly.');
});

test('a mistaken Reject is undone with a button, and its card is asked again', async () => {
  const team = await startTeam({ script: addsTotal });
  await team.slack.command('dispatch 2');
  for (const name of ['before_subagent_dispatch', 'before_commit']) {
    await team.reject(name);
    const stale = await team.press('Undo reject', name);
    await team.checkpoint(name);
    await team.slack.click(stale, 'Undo reject');
    await team.sees('there is nothing to undo');
    expect(team.remote.read('team/plan', 'src/total.js')).toBeUndefined();
    await team.approve(name);
  }
  await team.pushed('team/plan', 'src/total.js');
  expect(requestsOf(team, '2')).toHaveLength(2);
});

test('a reply, Send back and Undo reject keep to the limit on open runs', async () => {
  const script = runScript([task('a')], { 'task-change-2': steps(write('b.txt', 'b\n'), finish()) });
  const team = await running('Write a', { script, config: { limits: { open_runs: 1 } } });
  await team.reject('before_commit');
  await team.asked('Q1');
  const rejected = team.card();
  await team.slack.command('dispatch 2');
  await team.until(() => team.cards().length === 2);

  await team.slack.reply(rejected.ts, 'Add b');
  await team.sees(/Nothing was sent back\. 1 run is open[\s\S]*Add b/);
  await sendBack(team, 'Add b, please', 'Q1');
  await team.sees(/Nothing was sent back\. 1 run is open[\s\S]*Add b, please/);
  await team.press('Undo reject');
  await team.sees(/^1 run is open/);

  await team.slack.command('cancel');
  await team.sees('is cancelled');
  await team.slack.reply(rejected.ts, 'Add b now');
  expect((await asks(team, 'task-change-2')).spec.done_when).toEqual(['This request is met: Add b now']);
});

test('one Retry serves for all that one fault has stopped', async () => {
  const later = latch();
  const worker = (id) => steps(later.answer(write(`${id}.txt`, id)), finish());
  const team = await running('Write a and b', {
    script: runScript([task('a'), task('b')], { 'task-a': worker('a'), 'task-b': worker('b') }),
  });
  await Promise.all([asks(team, 'task-a'), asks(team, 'task-b')]);
  await team.bot.stop();
  await team.wipeWorkspaces();
  renameSync(team.remote.dir, `${team.remote.dir}.away`);
  later.open();
  await team.start();
  await team.sees(/\*a\*.*waits at retry[\s\S]*\*b\*.*waits at retry/);
  await team.offered('Retry');

  renameSync(`${team.remote.dir}.away`, team.remote.dir);
  await team.press('Retry');
  await team.approve('before_commit');
  await team.reaches('complete');
});
