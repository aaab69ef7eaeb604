import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { calls, finish, say, steps } from '../../playground/model/steps.ts';
import { bash, SHOP, TOTAL, write } from '../support/shop.ts';
import { dispatched, startTeam } from '../support/team.ts';

const addTotal = write('src/total.js', TOTAL);

test("only an approver's click counts, and only the first", async () => {
  const team = await startTeam();
  const { guest, colleague } = team.slack.users;
  await team.slack.command('dispatch 2');
  const card = structuredClone(await team.checkpoint('before_subagent_dispatch'));
  await team.slack.click(card, 'Approve', { user: guest });
  await team.until(() => team.slack.messages.some((message) => message.ephemeralTo === guest));
  expect(team.model.requests).toEqual([]);

  await team.slack.click(card, 'Reject', { user: colleague });
  await team.slack.click(card, 'Approve');
  await team.sees('only the first decision counts');
  expect(team.model.requests).toEqual([]);
});

test('an edited spec gets a new card, the old buttons do nothing, and the agent gets the new spec', async () => {
  const team = await startTeam();
  await team.slack.command('dispatch 2');
  const old = await team.press('Edit', 'before_subagent_dispatch');
  const modal = await team.until(() => team.slack.views.at(-1));
  await team.slack.submit(modal, { Goal: 'Add totals in cents' });
  await team.until(() => team.slack.textOf(team.card()).includes('Add totals in cents'));
  await team.slack.click(old, 'Approve');
  await team.sees('only the first decision counts');
  expect(team.model.requests).toEqual([]);

  await team.approve('before_subagent_dispatch');
  expect((await team.model.waitFor(() => true)).spec.goal).toBe('Add totals in cents');
});

test.each([
  ['rm', bash('rm src/legacy.js')],
  ['a program', bash(`node -e "require('fs').unlinkSync('src/leg' + 'acy.js')"`)],
  ['a redirection', bash(': > src/legacy.js')],
  ['Write', write('src/legacy.js', '\n')],
])('destroying a file by %s is held, and undone when rejected', async (_, destroy) => {
  const team = await dispatched('2', {
    script: steps(calls(destroy, addTotal), bash('wc -l < src/legacy.js'), finish()),
  });
  expect(team.slack.textOf(await team.reject('before_destructive_edit'))).toContain('src/legacy.js');
  await team.approve('before_commit');
  await team.pushed('team/plan', 'src/total.js');
  expect(team.remote.read('team/plan', 'src/legacy.js')).toBe(SHOP['src/legacy.js']);
  expect(team.model.requests[1].results[0]).toMatchObject({
    isError: true,
    content: expect.stringContaining('undone'),
  });
  expect(team.model.requests[2].last).toContain('30');
});

test('an approved deletion stays, and is not asked about again', async () => {
  const script = steps(bash('rm src/legacy.js'), say('HITL_CHECKPOINT: before_destructive_edit'), addTotal, finish());
  const team = await dispatched('2', { script });
  await team.approve('before_destructive_edit');
  await team.approve('before_commit');
  await team.pushed('team/plan', 'src/total.js');
  expect(team.remote.list('team/plan')).not.toContain('src/legacy.js');
  await team.ends();
  expect(team.raised('before_destructive_edit')).toHaveLength(1);
});

test("renames, the agent's own files and ignored output raise no card", async () => {
  const tidy = ['mv src/legacy.js src/old.js', 'mkdir build; touch build/out scratch', 'rm -r build scratch'].map(bash);
  const team = await dispatched('2', { script: steps(...tidy, addTotal, finish()) });
  await team.approve('before_commit');
  await team.pushed('team/plan', 'src/old.js');
  await team.ends();
  expect(team.raised('before_destructive_edit')).toEqual([]);
});

test('a checkpoint that the agent prints stops it, even if it calls tools in the same breath', async () => {
  const migrate = { ...bash('touch migrated'), text: 'I will migrate now.\nHITL_CHECKPOINT: before_migration' };
  const script = steps(migrate, say('May I publish?\nHITL_CHECKPOINT: before_publish'), addTotal, finish());
  const team = await dispatched('2', { script });
  expect(team.slack.textOf(await team.reject('before_migration'))).toContain('I will migrate now.');
  await team.approve('before_publish');
  await team.approve('before_commit');
  await team.pushed('team/plan', 'src/total.js');
  expect(team.remote.list('team/plan')).not.toContain('migrated');
  expect(team.model.requests[1].last).toContain('before_migration was rejected');
  expect(team.model.requests[2].last).toContain('before_publish was approved');
});

test('an agent that prints before_commit gets the real card, and nobody is asked twice', async () => {
  const team = await dispatched('2', { script: steps(addTotal, say('HITL_CHECKPOINT: before_commit'), finish()) });
  expect(team.slack.textOf(await team.approve('before_commit'))).toContain('exports.total');
  await team.pushed('team/plan', 'src/total.js');
  await team.ends();
  expect(team.raised('before_commit')).toHaveLength(1);
});

async function fetchesRates() {
  const hits = [];
  const server = createServer((request, response) => response.end(`rate-${hits.push(request.url)}`)).listen(
    0,
    '127.0.0.1',
  );
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  // The operator's proxy, on loopback, stands for the network.
  const env = { HTTP_PROXY: `http://127.0.0.1:${server.address().port}`, NO_PROXY: '127.0.0.1' };
  const command = 'echo tried >> log.txt && curl -fsS http://rates.example.com/today -o rates.txt';
  return { hits, options: { env, script: steps(bash(command), addTotal, finish()) } };
}

test('a command that fails on a host is asked about, then runs again from the same tree', async () => {
  const { hits, options } = await fetchesRates();
  const team = await dispatched('2', options);
  expect(team.slack.textOf(await team.checkpoint('before_network_access'))).toContain('rates.example.com');
  expect(hits).toEqual([]);
  await team.approve('before_network_access');
  await team.approve('before_commit');
  expect(await team.pushed('team/plan', 'rates.txt')).toBe('rate-1');
  expect(team.remote.read('team/plan', 'log.txt')).toBe('tried\n');
  expect(team.remote.read('team/plan', 'progress.md')).toContain('**Tool calls used:** 2');
});

test('a rejected host stays out of reach, and the agent is told', async () => {
  const { hits, options } = await fetchesRates();
  const team = await dispatched('2', options);
  await team.reject('before_network_access');
  await team.checkpoint('before_commit');
  expect(team.model.requests[1].last).toMatch(/rejected network access[\s\S]*rates\.example\.com/);
  expect(hits).toEqual([]);
});

const reviewed = (decision, work = steps(addTotal, finish())) => ({
  script: (turn) => (turn.phaseId.includes('review') ? finish({ decision, reason: `I ${decision} it.` }) : work),
});

test('under --auto-approve the reviewer approves in a person’s place', async () => {
  const team = await startTeam(reviewed('approve'));
  await team.slack.command('dispatch 2 --auto-approve');
  expect(team.slack.textOf(await team.approve('before_subagent_dispatch'))).toMatch(/auto-approve/i);
  await team.pushed('team/plan', 'src/total.js');
  expect(team.remote.read('team/plan', 'progress.md')).toMatch(/#### Review[^#]*approve: I approve it\./);
  expect(team.model.requests.at(-1).first).toMatch(/goal: Add invoice totals[\s\S]*passed[\s\S]*\+exports\.total/);
  await team.ends();
  expect(team.raised('before_commit')).toEqual([]);
});

test("the reviewer's rejection goes to progress.md and Slack, and no code is pushed", async () => {
  const team = await dispatched('2 --auto-approve', reviewed('reject'));
  expect(await team.pushed('team/plan', 'progress.md', 'I reject it.')).toContain('**Status:** blocked');
  await team.sees('The reviewer rejected the work: I reject it.');
  expect(team.remote.read('team/plan', 'src/total.js')).toBeUndefined();
});

test.each([
  ['2', 'it escalates', reviewed('escalate'), 'I escalate it.'],
  ['3', 'no check covered the code', reviewed('approve'), 'no check covered this code'],
  [
    '2',
    'the work changes a test',
    reviewed('approve', steps(write('test/total.js', '// ok\n// ok\n'), finish())),
    'test/total.js',
  ],
])('on phase %s a person is asked when %s', async (phase, _, options, why) => {
  const team = await dispatched(`${phase} --auto-approve`, options);
  expect(team.slack.textOf(await team.checkpoint('before_commit'))).toContain(why);
  expect(team.remote.branches()).toEqual(['main']);
  await team.approve('before_commit');
  await team.pushed('team/plan', 'progress.md', '**Status:** complete');
});

test('a branch that moved keeps the approval when the merge is clean', async () => {
  const team = await dispatched('2');
  await team.checkpoint('before_commit');
  team.remote.commit('team/plan', { 'notes.txt': 'by hand\n', 'progress.md': `${SHOP['progress.md']}A note.\n` });
  await team.approve('before_commit');
  await team.pushed('team/plan', 'src/total.js');
  expect(team.remote.read('team/plan', 'notes.txt')).toBe('by hand\n');
  expect(team.remote.read('team/plan', 'progress.md')).toMatch(/A note\.\n[\s\S]*### Phase 2 Result/);
});

test.each([
  ['in its text', { 'src/total.js': 'exports.theirs = 1;\n' }, write('src/total.js', `exports.theirs = 1;\n${TOTAL}`)],
  [
    'in a check',
    { 'src/price.js': 'exports.cost = (line) => line.cents * line.count;\n' },
    bash('sed -i "s/{ price }/{ cost: price }/" src/total.js'),
  ],
])('a branch that conflicts %s goes to an agent, the checks and a new card', async (_, theirs, fix) => {
  const script = (turn) => (turn.phaseId === '2' ? steps(addTotal, finish()) : steps(fix, finish()));
  const team = await dispatched('2', { script });
  await team.checkpoint('before_commit');
  team.remote.commit('team/plan', theirs);
  const tip = team.remote.git('rev-parse', 'team/plan');
  await team.approve('before_commit');
  await team.checkpoint('before_commit');
  expect(team.remote.git('rev-parse', 'team/plan')).toBe(tip);
  await team.approve('before_commit');
  await team.pushed('team/plan', 'src/total.js', 'exports.total');
  expect(team.remote.git('rev-parse', 'team/plan^')).toBe(tip);
});

test('a push that cannot succeed names its cause, and Retry sends the kept work', async () => {
  const team = await dispatched('2');
  team.remote.hook('pre-receive', 'echo "team/plan is frozen" >&2; exit 1');
  await team.approve('before_commit');
  expect(team.slack.textOf(await team.press('Retry'))).toContain('team/plan is frozen');
  await team.offered('Retry');
  team.remote.hook('pre-receive', null);
  await team.press('Retry');
  await team.pushed('team/plan', 'src/total.js');
  expect(team.model.requests).toHaveLength(2);
});
