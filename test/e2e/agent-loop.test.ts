import { once } from 'node:events';
import { expect, test } from 'vitest';
import { call, calls, finish, say, steps } from '../../playground/model/steps.ts';
import { bash, PLAN, SHOP, TOTAL, write } from '../support/shop.ts';
import { dispatched, startTeam } from '../support/team.ts';

const addTotal = write('src/total.js', TOTAL);
const read = (file_path) => call('Read', { file_path });
const withLines = (lines) => ({
  ...SHOP,
  'task_plan.md': PLAN.replace('- **Done when:**', `${lines}\n- **Done when:**`),
});

test('the calls of a turn are answered in order, and later turns read the cache', async () => {
  const turn = calls(
    read('src/price.js'),
    call('Grep', { pattern: 'old29' }),
    addTotal,
    call('Glob', { pattern: 'src/t*' }),
  );
  const team = await dispatched('2', { script: steps(turn, read('src/legacy.js'), finish()) });
  await team.checkpoint('before_commit');
  const [price, grep, , glob] = team.model.requests[1].results.map((result) => result.content);
  expect([price, grep, glob]).toEqual(
    ['line.cents', 'src/legacy.js', 'src/total.js'].map((text) => expect.stringContaining(text)),
  );
  expect(team.model.requests[2].usage.cache_read_input_tokens).toBeGreaterThan(1000);
});

test("the spec's tool rules hold, whatever the agent calls", async () => {
  const files = withLines('- **Tools:** Read, Edit(src/**), Write(src/**), Bash(node test/total.js)');
  const turn = calls(
    write('notes.txt', 'x'),
    bash('node test/total.js; touch sly'),
    call('Grep', { pattern: 'x' }),
    addTotal,
  );
  const team = await dispatched('2', { files, script: steps(turn, finish()) });
  await team.approve('before_commit');
  await team.pushed('team/plan', 'src/total.js');
  expect(team.model.requests[1].results.map((result) => result.isError)).toEqual([true, true, true, false]);
  expect(team.remote.git('diff', '--name-only', 'main', 'team/plan')).toBe('progress.md\nsrc/total.js\n');
});

test('at its tool budget an agent is warned, then stopped as partial, and continues when granted more', async () => {
  const look = read('findings.md');
  const script = steps(addTotal, look, look, look, look, finish());
  const team = await dispatched('2', { files: withLines('- **Budget:** 3 tool calls'), script });
  expect(await team.pushed('team/plan', 'progress.md', '**Status:** partial')).toContain('**Tool calls used:** 3');
  expect(team.model.requests[2].last).toContain('budget is nearly spent');
  expect(team.model.requests).toHaveLength(4);
  await team.press('Grant more budget');
  await team.approve('before_commit');
  expect(await team.pushed('team/plan', 'src/total.js')).toBe(TOTAL);
});

test.each([
  ['a command', bash('sleep 300')],
  ['the model', { ...say('Thinking it over'), fault: { kind: 'stall' } }],
])('the wall budget stops %s that runs on', async (_, slow) => {
  const team = await dispatched('2', { files: withLines('- **Budget:** 2 seconds'), script: slow });
  expect(await team.pushed('team/plan', 'progress.md', '**Status:** partial')).toContain('Stopped at its budget');
});

test('every way that a reply can end or fail is got over', async () => {
  const faults = [{ kind: 'http', status: 529, type: 'overloaded_error' }, { kind: 'drop' }, { kind: 'error_event' }];
  const flaky = () => ({ ...addTotal, fault: faults.shift() });
  const cut = { ...write('cut.txt', 'never written'), stop: 'max_tokens' };
  const script = steps(
    cut,
    { text: 'One moment', stop: 'pause_turn' },
    flaky,
    { text: 'So far', stop: 'max_tokens' },
    finish(),
  );
  const team = await dispatched('2', { script });
  await team.approve('before_commit');
  await team.pushed('team/plan', 'src/total.js');
  expect(team.remote.list('team/plan')).not.toContain('cut.txt');
  expect(team.model.requests.map(({ index }) => index)).toEqual([0, 1, 2, 2, 2, 2, 3, 4]);
});

test('a refusal is recorded as blocked', async () => {
  const team = await dispatched('2', { script: { text: 'I', stop: 'refusal' } });
  expect(await team.pushed('team/plan', 'progress.md', '**Status:** blocked')).toContain('The model refused');
});

test('an exhausted balance is named on a card, and Retry continues', async () => {
  const fault = { kind: 'http', status: 400, type: 'invalid_request_error', message: 'Your credit balance is too low' };
  const team = await dispatched('2', { script: steps(addTotal, { fault }) });
  expect(team.slack.textOf(await team.offered('Retry'))).toMatch(/balance|credit/);
  team.model.script = finish();
  await team.press('Retry');
  await team.approve('before_commit');
  await team.pushed('team/plan', 'src/total.js');
});

const compacted = (turn) => turn.first.includes('Your work so far');

test('a long conversation is compacted before the context fills', async () => {
  const big = { ...addTotal, usage: { input_tokens: 160_000 } };
  const team = await dispatched('2', {
    script: (turn) => (compacted(turn) ? finish() : steps(big, say('I wrote total.js.'))),
  });
  await team.checkpoint('before_commit');
  const [, summary, after] = team.model.requests;
  expect(summary.last).toContain('replaced by your summary');
  expect(after).toMatchObject({ index: 0, phaseId: '2', first: expect.stringContaining('I wrote total.js.') });
  expect(team.model.refusals).toEqual([]);
});

test('a context that fills anyway is started afresh from a recap', async () => {
  const script = (turn) => (compacted(turn) ? finish() : steps(addTotal, bash('seq 1 5000')));
  const team = await dispatched('2', { script, model: { contextTokens: 9000 } });
  await team.checkpoint('before_commit');
  expect(team.model.refusals).toEqual([expect.stringContaining('prompt is too long')]);
  expect(team.model.requests.at(-1).first).toContain('Write src/total.js');
});

test('a card that was posted before a restart works after it', async () => {
  const team = await startTeam();
  await team.slack.command('dispatch 2');
  await team.checkpoint('before_subagent_dispatch');
  await team.restart();
  await team.approve('before_subagent_dispatch');
  await team.checkpoint('before_commit');
  await team.restart('SIGTERM');
  await team.approve('before_commit');
  await team.pushed('team/plan', 'src/total.js');
  expect(team.cards()).toHaveLength(1);
});

test('after a kill an agent continues from its last stored turn, even with its workspace gone', async () => {
  const never = (turn) => once(turn.signal, 'abort').then(() => ({}));
  const work = [bash('echo once >> count.txt'), addTotal];
  const team = await dispatched('2', { script: steps(...work, never) });
  await team.model.waitFor((request) => request.index === 2);
  await team.bot.stop();
  await team.wipeWorkspaces();
  team.model.script = steps(...work, bash('cat count.txt'), finish());
  await team.start();
  await team.approve('before_commit');
  expect(await team.pushed('team/plan', 'count.txt')).toBe('once\n');
  expect(team.model.requests.map(({ index }) => index)).toEqual([0, 1, 2, 2, 3]);
  expect(team.model.requests[4].last).toContain('once');
});

test('`/team status`, `help` and `cancel` do what they say', async () => {
  const team = await dispatched('2', { script: { ...say('Thinking it over'), fault: { kind: 'stall' } } });
  await team.model.waitFor(() => true);
  const told = (pattern) =>
    team.until(() => team.slack.messages.find((m) => m.ephemeralTo && pattern.test(team.slack.textOf(m))));
  await team.slack.command('help');
  await told(/dispatch[\s\S]*run[\s\S]*cancel/);
  await team.slack.command('status');
  await told(/Add invoice totals/);
  await team.slack.command('cancel');
  await team.model.waitFor((request) => request.aborted);
  await team.offered('Resume');
});
