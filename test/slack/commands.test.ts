import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { addInboxItem } from '../../src/store/inbox.ts';
import { saveRun } from '../../src/store/runs.ts';
import { SECRET, startHarness, until } from './harness.ts';
import { requests } from './rows.ts';

const planOf = (phases) =>
  Array.from({ length: phases }, (_, i) => `## Phase ${i + 1}: Add step ${i + 1}\n\n- Write step${i + 1}.ts\n`).join(
    '\n',
  );
const files = { 'task_plan.md': planOf(3) };
const opened = async (harness, count = 1) =>
  (await until(async () => (await harness.runs()).at(count - 1))) && harness.runs();

test('a run starts with its task as typed, less any secret', async () => {
  const harness = await startHarness({ files });
  const task = `don't let "a < b" reach example.com with --force and ${SECRET}`;
  await harness.slack.command(`run 2:executor ${task} --repo docs`, { smartPunctuation: true });
  const [{ origin }] = await opened(harness);
  expect(origin).toMatchObject({
    repository: 'Docs',
    source: { kind: 'person', person: { id: harness.slack.users.member, name: 'member' } },
  });
  expect(origin.request).toMatchObject({ task: task.replace(SECRET, '[redacted]'), workers: 2, agent: 'executor' });
});

test('a command that was acked is carried out once, though Slack fails and the bot restarts', async () => {
  const harness = await startHarness({ files });
  const fix = harness.slack.failNext('users.info', { status: 503 }, Number.POSITIVE_INFINITY);
  await harness.slack.command('dispatch 2');
  await harness.stop();
  fix();
  harness.slack.failNext('users.info', { status: 429 });
  await harness.start();
  await harness.idle();
  expect((await harness.runs()).map(({ origin }) => origin.request.query)).toEqual(['2']);
});

test('bad input is refused in private, with the next step, and starts nothing', async () => {
  const harness = await startHarness({ files });
  expect(await harness.ask('dispatch 9')).toMatch(/\*3\* Add step 3/);
  expect(await harness.ask('dispatch 2 --agent nobody')).toContain('executor');
  expect(await harness.ask('dispatch 2 --frce')).toMatch(/no flag --frce[\s\S]*\/team dispatch <phase>/);
  expect(await harness.ask('dispatch 2 --repo other')).toContain('shop, Docs');
  expect(await harness.ask('resume rabcdef')).toContain('no branch team/rabcdef');
  expect(await harness.runs()).toEqual([]);
  expect(harness.slack.messages).toEqual(harness.ephemerals());
});

test('a repository that cannot be reached is named as the cause', async () => {
  const harness = await startHarness();
  expect(await harness.ask('plan')).toMatch(/repository/i);
  expect(await harness.runs()).toEqual([]);
});

test('commands that wait on a silent remote hold up no cancel', async () => {
  const remote = createServer(() => {}).listen(0, '127.0.0.1');
  await once(remote, 'listening');
  const harness = await startHarness({ remoteUrl: `http://127.0.0.1:${remote.address().port}/shop.git` });
  onTestFinished(() => remote.close().closeAllConnections());
  await harness.seed();
  const reached = once(remote, 'request');
  for (let i = 0; i < 40; i++) await harness.slack.command('plan');
  await reached;
  expect(await harness.ask('cancel')).toContain('r1 is cancelled');
});

test('a long plan is paged in place, and each phase has its button', async () => {
  const harness = await startHarness({ files: { 'task_plan.md': planOf(45) } });
  const { slack } = harness;
  const page = await harness.answerTo(() => slack.command('plan'));
  expect(slack.buttonsOf(page)).toEqual([...Array(20).fill('Dispatch'), 'Next']);
  await slack.click(page, 'Next');
  await slack.waitFor(() => slack.textOf(page).includes('page 2 of 3'));
  await slack.click(page, 'Dispatch', { nth: 1 });
  expect((await opened(harness))[0].origin.request.query).toBe('22');
});

test('with no plan, a form starts the planner', async () => {
  const harness = await startHarness({ files: { 'README.md': 'A shop' } });
  const { slack } = harness;
  await slack.click(await harness.answerTo(() => slack.command('dispatch 1')), 'Draft a plan');
  const form = await slack.waitFor(() => slack.views[0]);
  await slack.submit(form, { goal: '  ' });
  expect(form.errors).toHaveProperty('goal');
  await slack.submit(form, { goal: 'Sell online' });
  expect((await opened(harness))[0].origin.request).toMatchObject({ kind: 'draft-plan', goal: 'Sell online' });
});

test('a finished run offers the next phase, without its auto-approve', async () => {
  const harness = await startHarness({ files });
  const flow = { kind: 'phases', proposals: [], current: 0, next: { id: '3', title: 'Add step 3' } };
  const card = await harness.seed({ flow, origin: { request: { kind: 'dispatch', query: '2', autoApprove: true } } });
  const run = await harness.run();
  await harness.write((tx) => saveRun(tx, { ...run, state: { status: 'complete' } }));
  await harness.idle();
  await harness.slack.click(card, 'Dispatch next phase');
  expect((await opened(harness, 2))[0].origin.request).toMatchObject({ query: '3', autoApprove: false });
});

test('each channel has its repository, and agents are listed with broken files', async () => {
  const channels = new Map([
    ['C0MAIN', undefined],
    ['C0SECOND', 'Docs'],
  ]);
  const harness = await startHarness({ files: { '.claude/agents/bad.md': '---\nname: [\n---\n' }, channels });
  expect(await harness.ask('repo')).toContain('works on `shop`');
  expect(await harness.ask('repo', { channel: 'C0SECOND' })).toContain('works on `Docs`');
  await harness.ask('repo docs');
  expect(await harness.ask('repo')).toContain('works on `Docs`');
  expect(await harness.ask('agents')).toMatch(/bad\.md[\s\S]*executor/);
});

test("with no id, the caller's only run is meant; else there is a list to pick from", async () => {
  const harness = await startHarness();
  const { slack } = harness;
  expect(await harness.ask('cancel')).toContain('no run to cancel');
  await harness.seed();
  await harness.seed({ id: 'r2', origin: { requester: { id: slack.users.colleague, name: 'colleague' } } });
  expect(await harness.ask('status')).toContain('Run `r1`');
  expect(await harness.ask('cancel')).toContain('r1 is cancelled');
  const list = await harness.answerTo(() => slack.command('cancel --discard', { user: slack.users.colleague }));
  expect(slack.textOf(list)).toContain('r2 is cancelled');

  await harness.seed({ id: 'r3' });
  const choice = await harness.answerTo(() => slack.command('cancel --discard'));
  expect(slack.buttonsOf(choice)).toEqual(['Discard', 'Discard']);
  await harness.answerTo(() => slack.click(choice, 'Discard', { nth: 1 }));
  expect((await harness.runs()).map(({ state }) => state.status)).toEqual(['live', 'discarded', 'discarded']);
  expect(await harness.ask('resume r1')).toContain('--discard');
});

test('cancel removes the buttons, and an old Cancel never hits the resumed run', async () => {
  const harness = await startHarness();
  const { slack } = harness;
  const card = await harness.seed();
  await harness.raise(requests.commit());
  const stale = structuredClone(card);
  await slack.click(card, 'Cancel');
  await harness.idle();
  expect(slack.buttonsOf(card)).toEqual(['Resume', 'Discard']);
  expect(slack.textOf(card)).toContain('Cancelled by member');
  const [post] = harness.thread(card);
  expect(slack.textOf(post)).toContain('No longer open');
  expect(slack.buttonsOf(post)).toEqual(['Full spec']);

  await slack.click(card, 'Resume');
  await slack.waitFor(() => harness.ephemerals().length === 2);
  expect(slack.textOf(await harness.answerTo(() => slack.click(stale, 'Cancel')))).toContain('resumed since');
  expect(slack.textOf(await harness.answerTo(() => slack.click(stale, 'Approve')))).toContain('out of date');
  expect((await harness.run()).state.status).toBe('live');
});

test('a private answer arrives when the response URL fails', async () => {
  const harness = await startHarness();
  harness.slack.failNext('response_url', { status: 500 });
  expect(await harness.ask('help')).toContain('/team dispatch <phase>');
});

test('an item that cannot be acted on is explained, and does not block its channel', async () => {
  const harness = await startHarness();
  const fix = harness.slack.failNext('users.info', { error: 'missing_scope' }, Number.POSITIVE_INFINITY);
  expect(await harness.ask('status')).toMatch(/missing_scope.*doctor/);
  fix();
  expect(await harness.ask('status')).toContain('no runs yet');
});

test('a damaged item in the inbox does not block its channel', async () => {
  const harness = await startHarness();
  const item = { key: 'damaged', lane: harness.slack.channels.main, payload: { kind: 'command' } };
  await harness.write((tx) => addInboxItem(tx, item));
  expect(await harness.ask('status')).toContain('no runs yet');
});
