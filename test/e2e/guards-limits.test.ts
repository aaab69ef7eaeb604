import { expect, test } from 'vitest';
import { finish, steps } from '../../playground/model/steps.ts';
import { bash, judges, runScript, SHOP, TOTAL, task, write } from '../support/shop.ts';
import { dispatched, running, startTeam } from '../support/team.ts';

/** One dollar, at the default price of the sonnet tier. */
const usage = { input_tokens: 0, output_tokens: 100_000, cache_read_input_tokens: 0, cache_creation_input_tokens: 0 };
const costly = (step) => ({ ...step, usage });

test('a run stops and asks at each multiple of its cap, and a rejection ends it', async () => {
  const team = await dispatched('2', { config: { caps: { run_usd: 2 } }, script: () => costly(bash('true')) });
  expect(team.slack.textOf(await team.checkpoint('spending_cap'))).toContain('$2.00');
  await team.sees('200,000 tokens, $2.00');
  expect(team.model.requests).toHaveLength(2);
  await team.approve('spending_cap');
  await team.slack.click(await team.checkpoint('spending_cap'), 'Reject');
  await team.sees('This run has cost $4.00');
  await team.sees('stopped the run at its spending cap');
  expect(team.model.requests).toHaveLength(4);
});

test("the day's cap holds a new run before its first request, also after a restart", async () => {
  const script = steps(costly(write('src/total.js', TOTAL)), finish());
  const team = await dispatched('2', { config: { caps: { day_usd: 1 } }, script });
  await team.reject('spending_cap');
  await team.offered('Resume');
  await team.restart();
  await team.slack.command('dispatch 3');
  await team.approve('before_subagent_dispatch');
  expect(team.slack.textOf(await team.checkpoint('spending_cap'))).toContain('the cap for a day is $1.00');
  expect(team.model.requests).toHaveLength(1);
});

test('parallel workers pass the cap by one request each at most, and one approval frees them all', async () => {
  const ids = ['a', 'b', 'c'];
  const worker = async (turn) => {
    const id = turn.phaseId.at(-1);
    await team.until(() => working().length >= ids.length);
    if (turn.index > 0) return finish();
    return { ...write(`${id}.txt`, id), usage: { ...usage, output_tokens: id === 'a' ? 100_000 : 1 } };
  };
  // The others answer only once the costly reply has been counted.
  const later = async (turn) => (await team.until(() => team.raised('spending_cap')[0])) && worker(turn);
  const team = await startTeam({
    config: { caps: { run_usd: 1 } },
    script: runScript(
      ids.map((id) => task(id)),
      { 'task-a': worker, 'task-[bc]': later },
    ),
  });
  const working = () => team.model.requests.filter(({ phaseId }) => phaseId.includes('-task-'));
  await team.slack.command('run Write three files');
  await team.approve('before_subagent_dispatch');
  await team.approve('before_subagent_dispatch');
  await team.checkpoint('spending_cap');
  await team.until(() => team.slack.textOf(team.card()).match(/spending_cap/g)?.length >= ids.length);
  expect(working()).toHaveLength(ids.length);
  await team.approve('spending_cap');
  await team.approve('before_commit');
  await team.reaches('complete');
});

test("the graph card shows the planner's agents and the analyst's checks, and a judge can add none", async () => {
  const verdicts = [
    { verdict: 'fix', defects: [{ title: '`exit 7` exits 0' }] },
    { verdict: 'pass', defects: [] },
  ];
  const script = runScript([task('a', { agent: 'debugger', done_when: ['It reads well'] })], {
    prd: finish({ acceptance: ['`test -s a.txt` exits 0'] }),
    'verify-1': judges(verdicts[0]),
    'verify-2': judges(verdicts[1]),
    'fix-1': finish(),
  });
  const team = await startTeam({ script });
  await team.slack.command('run Write a file');
  await team.approve('before_subagent_dispatch');
  const card = team.slack.textOf(await team.checkpoint('before_subagent_dispatch'));
  expect(card).toMatch(/debugger[\s\S]*\$ test -s a\.txt/);
  expect(team.model.requests.filter(({ phaseId }) => phaseId.includes('-task-'))).toEqual([]);
  await team.approve('before_subagent_dispatch');
  await team.approve('before_commit');
  await team.reaches('complete');
  expect(team.slack.dump()).not.toMatch(/exit 7`?: (failed|passed)/);
});

test("a task for the analyst does not start on the planning card's limits", async () => {
  const team = await startTeam({
    script: runScript([task('a', { agent: 'analyst', files: [], done_when: ['The scope is known'] })]),
  });
  await team.slack.command('run Write a file');
  await team.approve('before_subagent_dispatch');
  await team.reject('before_subagent_dispatch');
  await team.asksForChanges();
  await team.slack.command('resume');
  await team.checkpoint('before_subagent_dispatch');
  expect(team.model.requests.filter(({ phaseId }) => phaseId.includes('-task-'))).toEqual([]);
});

test('past the limits on plan, file, diff and open runs, the refusal names the limit', async () => {
  const files = { ...SHOP, 'big.md': 'word '.repeat(60_000), 'long.md': '- a\n'.repeat(6000) };
  const script = steps(
    bash('truncate -s 101M huge.bin'),
    bash('yes "a line of generated text, as long as such lines are" | head -c 20100000 > big.txt'),
    finish(),
  );
  const team = await dispatched('3', { files, script, config: { limits: { open_runs: 2 } } });
  await team.slack.command('dispatch 1 --plan big.md');
  await team.sees('a plan may have 256 KB');
  await team.slack.command('dispatch 1 --plan long.md');
  await team.sees('a plan may have 5000');
  await team.sees('The diff is over 20 MB');
  expect(team.model.requests[1].last).toContain('over 100 MB');
  await team.slack.command('dispatch 2');
  await team.checkpoint('before_subagent_dispatch');
  await team.slack.command('dispatch 4');
  await team.sees('2 runs are open, which is the limit');
});

test('a cancelled run is resumed only once there is room for it', async () => {
  const team = await startTeam({ config: { limits: { open_runs: 1 } } });
  await team.slack.command('dispatch 2');
  const id = team.runId(await team.press('Cancel'));
  await team.offered('Resume', id);
  await team.slack.command('dispatch 3');
  await team.checkpoint('Phase 3');
  await team.slack.command(`resume ${id}`);
  await team.sees('1 run is open, which is the limit');
  await team.press('Cancel', 'Phase 3');
  await team.slack.command(`resume ${id}`);
  await team.sees(`Run ${id} is resumed`);
});

test('a graph of too many tasks goes back to the planner', async () => {
  const many = Array.from({ length: 51 }, (_, i) => task(`t${i}`));
  const team = await running('Write files', {
    script: runScript([], { plan: steps(finish({ tasks: many }), finish({ tasks: [task('a')] })) }),
  });
  expect(team.model.requests.map(({ last }) => last).join()).toContain('Merge them into at most 50');
});
