import { expect, test } from 'vitest';
import { channels, userGroup, users } from '../../playground/slack/directory.ts';
import { insertDispatch } from '../../src/store/dispatches.ts';
import { alwaysAllowedHosts } from '../../src/store/preferences.ts';
import { SECRET, startHarness, until } from './harness.ts';
import { dispatch, proposal, requests, spec } from './rows.ts';

async function waiting(ask, { channel = channels.main, ...settings } = {}) {
  const harness = await startHarness(settings);
  const { slack } = harness;
  const card = await harness.seed({ channel });
  const checkpoint = await harness.raise(ask);
  const refusalOf = async (label, user) => {
    const answer = await harness.answerTo(() => slack.click(card, label, { user }));
    expect(answer.ephemeralTo).toBe(user);
    expect((await harness.checkpoint(checkpoint)).status).toBe('open');
    return slack.textOf(answer);
  };
  return { harness, slack, card, checkpoint, refusalOf };
}

test('the first click decides, and both cards then show who and when', async () => {
  const { harness, slack, card, checkpoint } = await waiting(requests.commit());
  const [post] = harness.thread(card);
  expect(slack.mentionsOf(post).notified).toEqual([users.member]);
  expect(slack.mentionsOf(card).notified).toEqual([]);
  const stale = structuredClone(post);
  await slack.click(card, 'Approve', { user: users.colleague });
  expect(slack.textOf(await harness.answerTo(() => slack.click(stale, 'Reject')))).toContain('colleague has already');
  await harness.idle();
  expect(await harness.decision(checkpoint)).toMatchObject({ choice: 'approve', by: { id: users.colleague } });
  expect(slack.textOf(post)).toMatch(/Approved by colleague\*, .*\d{4}-\d\d-\d\d \d\d:\d\d UTC/);
  expect(slack.textOf(card)).toContain(`Approved by <@${users.colleague}>`);
  expect([...slack.buttonsOf(card), ...slack.buttonsOf(post)]).toEqual(['Cancel', 'Full spec']);
});

test('the card embeds the oldest checkpoint that blocks work', async () => {
  const { harness, slack, card } = await waiting(requests.question({ reply: 'record' }));
  await harness.raise(requests.network());
  await harness.raise(requests.commit());
  expect(slack.textOf(card)).toMatch(/1 more in the thread[\s\S]*before_network_access/);
  await slack.click(card, 'Reject');
  await slack.waitFor(() => slack.textOf(card).includes('src/invoice.ts'));
});

test("the next checkpoint's buttons do not replace the last one's within a double click", async () => {
  const { harness, slack, card, checkpoint } = await waiting(requests.network());
  await harness.raise(requests.commit());
  await slack.click(card, 'Approve');
  await slack.waitFor(() => slack.textOf(card).includes('src/invoice.ts'));
  const shownAt = Date.now();
  expect(shownAt - (await harness.decision(checkpoint)).at).toBeGreaterThanOrEqual(500);
});

test('guests and other organisations change nothing, and are told why', async () => {
  const shared = { channel: channels.shared, sharedChannels: [channels.shared] };
  const { harness, refusalOf } = await waiting(requests.commit(), shared);
  expect(await refusalOf('Approve', users.guest)).toContain('not guests');
  expect(await refusalOf('Reject', users.outsider)).toContain('not other organisations');
  expect(await refusalOf('Full spec', users.guest)).toContain('not guests');
  expect(await refusalOf('Cancel', users.otherBot)).toContain('not bots');
  expect(await harness.ask('status r1', { user: users.guest, channel: channels.shared })).toContain('not guests');
});

test.each([{ users: [users.colleague] }, { groups: ['S0GONE', userGroup.id] }])('approvers: %j', async (approvers) => {
  const { harness, slack, card, checkpoint, refusalOf } = await waiting(requests.commit(), { approvers });
  expect(await refusalOf('Approve', users.member)).toContain('not an approver');
  await slack.click(card, 'Approve', { user: users.colleague });
  expect((await harness.decision(checkpoint)).by.name).toBe('colleague');
});

test.each([
  ['Approve', requests.spec()],
  ['Always allow for this repository', requests.network()],
  ['Grant more budget', requests.question({ offers: ['grant'] })],
  ['Skip', requests.question({ offers: ['skip'] })],
])('where someone else must approve, the requester cannot click %s', async (label, ask) => {
  const approvers = { otherThanRequester: true, alwaysAllow: [users.member, users.colleague] };
  const { harness, slack, card, checkpoint, refusalOf } = await waiting(ask, { approvers });
  expect(await refusalOf(label, users.member)).toContain('someone else');
  await slack.click(card, label, { user: users.colleague });
  expect((await harness.decision(checkpoint)).by.name).toBe('colleague');
});

test('only those named can allow a host for good', async () => {
  const label = 'Always allow for this repository';
  const approvers = { alwaysAllow: [users.colleague] };
  const { harness, slack, card, checkpoint, refusalOf } = await waiting(requests.network(), { approvers });
  expect(await refusalOf(label, users.member)).toContain('team.yml');
  await slack.click(card, label, { user: users.colleague });
  await harness.decision(checkpoint);
  expect(await alwaysAllowedHosts(harness.store.db, 'shop')).toEqual(['registry.example.com']);
});

test('a channel must have the bot, be our own and be listed; a run is known only in its own', async () => {
  const { harness, slack } = await waiting(requests.commit());
  expect(await harness.ask('status', { channel: channels.shared })).toContain('another organisation');
  expect(await harness.ask('status', { channel: channels.uninvited })).toContain('/invite');
  slack.setBotInvited(channels.uninvited, true);
  for (const verb of ['status', 'cancel', 'resume']) {
    expect(await harness.ask(`${verb} r1`, { channel: channels.uninvited })).toContain('has no run r1');
  }
  await harness.start({ channels: new Map([[channels.second, undefined]]) });
  expect(await harness.ask('cancel r1')).toContain('do not work in this channel');
  expect((await harness.run()).state.status).toBe('live');
});

test('Edit opens a form that points at a wrong field, and stores a right one', async () => {
  const { harness, slack, card, checkpoint } = await waiting(requests.spec());
  await slack.click(card, 'Edit');
  const form = await slack.waitFor(() => slack.views[0]);
  await slack.submit(form, { maxToolCalls: 'many' });
  expect(Object.keys(form.errors)).toEqual(['maxToolCalls']);
  await slack.submit(form, { goal: `Round ${SECRET}`, maxToolCalls: '5' });
  expect((await harness.decision(checkpoint)).spec).toEqual(
    spec({ goal: 'Round [redacted]', budget: { max_tool_calls: 5, max_wall_seconds: 600 } }),
  );
});

test('the full spec is a click away, in a file when it is huge', async () => {
  const done_when = Array.from({ length: 3000 }, (_, i) => `Criterion number ${i}`);
  const { slack, card } = await waiting(requests.spec({ proposals: [proposal({ spec: spec({ done_when }) })] }));
  await slack.click(card, 'Full spec');
  expect(slack.textOf(await slack.waitFor(() => slack.views[0]))).toContain('goal: Add invoice totals');
  const file = await slack.waitFor(() => slack.files.find(({ name }) => name === 'spec.yml'));
  expect(file.content).toContain('Criterion number 2999');
});

test('bots, edits, guests and words to a colleague are no answers; a reply is one, once', async () => {
  const harness = await startHarness();
  const { slack } = harness;
  const card = await harness.seed();
  const early = await slack.reply(card.ts, 'Looks fine', { user: users.guest });
  await harness.processed(early);
  const question = await harness.raise(requests.question());
  const commit = await harness.raise(requests.commit());
  await slack.edit(early.message, 'USD');
  await slack.reply(card.ts, 'GBP', { user: users.otherBot });
  await slack.reply(card.ts, '@colleague do you know');
  const told = await harness.answerTo(() => slack.reply(card.ts, 'CHF', { user: users.guest }));
  const reply = await slack.reply(card.ts, `EUR & ${SECRET}`, { broadcast: true });
  expect(await harness.decision(question)).toMatchObject({ text: 'EUR & [redacted]', by: { id: users.member } });
  expect(harness.ephemerals()).toEqual([told]);

  const next = await harness.raise(requests.question({ label: 'Q2' }));
  await slack.redeliver(reply.message);
  await harness.ask('status');
  expect([await harness.checkpoint(next), await harness.checkpoint(commit)].map(({ status }) => status)).toEqual([
    'open',
    'open',
  ]);
});

test('a reply typed while the bot was down answers the question, and an older one does not', async () => {
  const harness = await startHarness();
  const { slack } = harness;
  const card = await harness.seed();
  await harness.stop();
  for (let i = 0; i < 20; i++) await slack.reply(card.ts, 'Too early');
  await harness.start();
  const question = await harness.raise(requests.question());
  await harness.stop();
  await slack.reply(card.ts, 'EUR');
  slack.failNext('conversations.replies', { status: 429 });
  await harness.start();
  expect((await harness.decision(question)).text).toBe('EUR');
});

test('a mention typed while the bot was down is answered at a push card, and on a cancelled run', async () => {
  const { harness, slack, card } = await waiting(requests.commit());
  const cancelled = await harness.seed({ id: 'r2' });
  await harness.answerTo(() => slack.command('cancel r2'));
  await harness.idle();
  await harness.stop();
  for (const { ts } of [card, cancelled]) await slack.reply(ts, '@team-dispatch keep it short');
  await harness.start();
  for (const parent of [card, cancelled]) {
    await slack.waitFor(() => harness.thread(parent).some(({ text }) => text.startsWith('Noted, member')));
  }
});

test('a thread that can never be read does not keep a missed reply in another from counting', async () => {
  const { harness, slack, card, checkpoint } = await waiting(requests.question());
  const broken = await harness.seed({ id: 'r2' });
  await harness.raise(requests.question(), 'r2');
  await harness.stop();
  await slack.reply(card.ts, 'EUR');
  let failures = 0;
  slack.hook('conversations.replies', ({ args }) => {
    if (args.ts !== broken.ts) return;
    failures++;
    slack.failNext('conversations.replies', { status: 500 });
  });
  await harness.start();
  expect((await harness.decision(checkpoint)).text).toBe('EUR');
  expect(failures).toBeGreaterThan(0);
});

test('after a reconnect, a reply that was missed goes to the question that its author saw', async () => {
  const { harness, slack, card, checkpoint } = await waiting(requests.question({ reply: 'record' }));
  const reconnect = slack.hold('apps.connections.open');
  slack.dropSockets();
  await slack.reply(card.ts, 'EUR');
  await reconnect.reached;
  expect(harness.bot.connected()).toBe(false);
  const newer = await harness.raise(requests.question({ label: 'Q2' }));
  reconnect.release();
  expect((await harness.decision(checkpoint)).text).toBe('EUR');
  expect((await harness.checkpoint(newer)).status).toBe('open');
  expect(harness.bot.connected()).toBe(true);
});

test("many threads are read within a share of Slack's rate, also across reconnects, and hold nothing up", async () => {
  const harness = await startHarness();
  const { slack } = harness;
  const working = await harness.seed({ id: 'working' });
  await harness.write((tx) => insertDispatch(tx, { ...dispatch('2'), runId: 'working' }));
  const asked = [];
  for (let i = 0; i < 12; i++) {
    asked.push({
      card: await harness.seed({ id: `r${i}` }),
      question: await harness.raise(requests.question(), `r${i}`),
    });
  }
  const reads = () => slack.calls.filter(({ method }) => method === 'conversations.replies').map(({ args }) => args.ts);
  // At this rate there is no second burst for hours.
  await harness.start({ rateFactor: 0.001 });
  await slack.waitFor(() => reads().length >= 10);
  const reconnect = slack.hold('apps.connections.open');
  slack.dropSockets();
  await reconnect.reached;
  reconnect.release();
  await until(() => slack.socketCount() === 1 && harness.bot.connected());

  await slack.reply(asked[0].card.ts, 'EUR');
  expect((await harness.decision(asked[0].question)).text).toBe('EUR');
  expect(reads()).toEqual([
    working.ts,
    ...asked
      .slice(3)
      .map(({ card }) => card.ts)
      .reverse(),
  ]);
});

test('a checkpoint that has waited 30 days gets one reminder, and still works', async () => {
  const { harness, slack, card, checkpoint } = await waiting(requests.commit());
  await harness.raise(requests.question({ reply: 'record' }));
  await harness.store.db
    .updateTable('checkpoints')
    .set({ created_at: Date.now() - 30 * 86_400_000 })
    .execute();
  await harness.start();
  await harness.start();
  await slack.click(card, 'Approve');
  await harness.decision(checkpoint);
  await harness.idle();
  const reminders = harness.thread(card).filter(({ text }) => text.includes('reminder'));
  expect(reminders.map((reminder) => slack.mentionsOf(reminder).notified)).toEqual([[users.member]]);
});
