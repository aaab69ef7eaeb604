import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { saveRun } from '../../src/store/runs.ts';
import { openOffice, SECRET, until } from './office.ts';
import { asks } from './rows.ts';

const planOf = (phases) =>
  Array.from({ length: phases }, (_, i) => `## Phase ${i + 1}: Add step ${i + 1}\n\n- Write step${i + 1}.ts\n`).join(
    '\n',
  );
const files = { 'task_plan.md': planOf(3) };
const opened = async (office, count = 1) =>
  (await until(async () => (await office.runs()).at(count - 1))) && office.runs();

test('a run starts with its task as typed, less any secret', async () => {
  const office = await openOffice({ files });
  const task = `don't let "a < b" reach example.com with --force and ${SECRET}`;
  await office.slack.command(`run 2:executor ${task} --repo docs`, { smartPunctuation: true });
  const [{ origin }] = await opened(office);
  expect(origin).toMatchObject({ repository: 'Docs', requester: { id: office.slack.users.member, name: 'member' } });
  expect(origin.request).toMatchObject({ task: task.replace(SECRET, '[redacted]'), workers: 2, agent: 'executor' });
});

test('a command that was acked is carried out once, though Slack fails and the bot restarts', async () => {
  const office = await openOffice({ files });
  const mend = office.slack.failNext('users.info', { status: 503 }, Number.POSITIVE_INFINITY);
  await office.slack.command('dispatch 2');
  await office.stop();
  mend();
  office.slack.failNext('users.info', { status: 429 });
  await office.start();
  await office.idle();
  expect((await office.runs()).map(({ origin }) => origin.request.query)).toEqual(['2']);
});

test('bad input is refused in private, with the next step, and starts nothing', async () => {
  const office = await openOffice({ files });
  expect(await office.ask('dispatch 9')).toMatch(/\*3\* Add step 3/);
  expect(await office.ask('dispatch 2 --agent nobody')).toContain('executor');
  expect(await office.ask('dispatch 2 --frce')).toMatch(/no flag --frce[\s\S]*\/team dispatch <phase>/);
  expect(await office.ask('dispatch 2 --repo other')).toContain('shop, Docs');
  expect(await office.ask('resume rabcdef')).toContain('no branch team/rabcdef');
  expect(await office.runs()).toEqual([]);
  expect(office.slack.messages).toEqual(office.whispers());
});

test('a repository that cannot be reached is named as the cause', async () => {
  const office = await openOffice();
  expect(await office.ask('plan')).toMatch(/repository/i);
  expect(await office.runs()).toEqual([]);
});

test('commands that wait on a silent remote hold up no cancel', async () => {
  const remote = createServer(() => {}).listen(0, '127.0.0.1');
  await once(remote, 'listening');
  const office = await openOffice({ remoteUrl: `http://127.0.0.1:${remote.address().port}/shop.git` });
  onTestFinished(() => remote.close().closeAllConnections());
  await office.seed();
  const reached = once(remote, 'request');
  for (let i = 0; i < 40; i++) await office.slack.command('plan');
  await reached;
  expect(await office.ask('cancel')).toContain('r1 is cancelled');
});

test('a long plan is paged in place, and each phase has its button', async () => {
  const office = await openOffice({ files: { 'task_plan.md': planOf(45) } });
  const { slack } = office;
  const page = await office.answerTo(() => slack.command('plan'));
  expect(slack.buttonsOf(page)).toEqual([...Array(20).fill('Dispatch'), 'Next']);
  await slack.click(page, 'Next');
  await slack.waitFor(() => slack.textOf(page).includes('page 2 of 3'));
  await slack.click(page, 'Dispatch', { nth: 1 });
  expect((await opened(office))[0].origin.request.query).toBe('22');
});

test('with no plan, a form starts the planner', async () => {
  const office = await openOffice({ files: { 'README.md': 'A shop' } });
  const { slack } = office;
  await slack.click(await office.answerTo(() => slack.command('dispatch 1')), 'Draft a plan');
  const form = await slack.waitFor(() => slack.views[0]);
  await slack.submit(form, { goal: '  ' });
  expect(form.errors).toHaveProperty('goal');
  await slack.submit(form, { goal: 'Sell online' });
  expect((await opened(office))[0].origin.request).toMatchObject({ kind: 'draft-plan', goal: 'Sell online' });
});

test('a finished run offers the next phase, without its auto-approve', async () => {
  const office = await openOffice({ files });
  const flow = { kind: 'phases', proposals: [], current: 0, next: { id: '3', title: 'Add step 3' } };
  const card = await office.seed({ state: { flow }, origin: { request: { kind: 'dispatch', autoApprove: true } } });
  await office.write(async (tx) =>
    saveRun(tx, { id: 'r1', channel: card.channel, status: 'complete', state: { flow } }),
  );
  await office.idle();
  await office.slack.click(card, 'Dispatch next phase');
  expect((await opened(office, 2))[0].origin.request).toMatchObject({ query: '3', autoApprove: false });
});

test('each channel has its repository, and agents are listed with broken files', async () => {
  const channels = new Map([
    ['C0MAIN', undefined],
    ['C0SECOND', 'Docs'],
  ]);
  const office = await openOffice({ files: { '.claude/agents/bad.md': '---\nname: [\n---\n' }, channels });
  expect(await office.ask('repo')).toContain('works on `shop`');
  expect(await office.ask('repo', { channel: 'C0SECOND' })).toContain('works on `Docs`');
  await office.ask('repo docs');
  expect(await office.ask('repo')).toContain('works on `Docs`');
  expect(await office.ask('agents')).toMatch(/bad\.md[\s\S]*executor/);
});

test("with no id, the caller's only run is meant; else there is a list to pick from", async () => {
  const office = await openOffice();
  const { slack } = office;
  expect(await office.ask('cancel')).toContain('no run to cancel');
  await office.seed();
  await office.seed({ id: 'r2', origin: { requester: { id: slack.users.colleague, name: 'colleague' } } });
  expect(await office.ask('status')).toContain('Run `r1`');
  expect(await office.ask('cancel')).toContain('r1 is cancelled');
  const list = await office.answerTo(() => slack.command('cancel --discard', { user: slack.users.colleague }));
  expect(slack.textOf(list)).toContain('r2 is cancelled');

  await office.seed({ id: 'r3' });
  const choice = await office.answerTo(() => slack.command('cancel --discard'));
  expect(slack.buttonsOf(choice)).toEqual(['Discard', 'Discard']);
  await office.answerTo(() => slack.click(choice, 'Discard', { nth: 1 }));
  expect((await office.runs()).map(({ status }) => status)).toEqual(['live', 'discarded', 'discarded']);
  expect(await office.ask('resume r1')).toContain('--discard');
});

test('cancel kills the buttons, and an old Cancel never hits the resumed run', async () => {
  const office = await openOffice();
  const { slack } = office;
  const card = await office.seed();
  await office.raise(asks.commit());
  const stale = structuredClone(card);
  await slack.click(card, 'Cancel');
  await office.idle();
  expect(slack.buttonsOf(card)).toEqual(['Resume', 'Discard']);
  expect(slack.textOf(card)).toContain('Cancelled by member');
  const [post] = office.thread(card);
  expect(slack.textOf(post)).toContain('No longer open');
  expect(slack.buttonsOf(post)).toEqual(['Full spec']);

  await slack.click(card, 'Resume');
  await slack.waitFor(() => office.whispers().length === 2);
  expect(slack.textOf(await office.answerTo(() => slack.click(stale, 'Cancel')))).toContain('resumed since');
  expect(slack.textOf(await office.answerTo(() => slack.click(stale, 'Approve')))).toContain('no longer holds');
  expect((await office.run()).status).toBe('live');
});

test('a private answer arrives when the response URL fails', async () => {
  const office = await openOffice();
  office.slack.failNext('response_url', { status: 500 });
  expect(await office.ask('help')).toContain('/team dispatch <phase>');
});

test('an item that cannot be acted on is explained, and does not block its channel', async () => {
  const office = await openOffice();
  const mend = office.slack.failNext('users.info', { error: 'missing_scope' }, Number.POSITIVE_INFINITY);
  expect(await office.ask('status')).toMatch(/missing_scope.*doctor/);
  mend();
  expect(await office.ask('status')).toContain('no runs yet');
});
