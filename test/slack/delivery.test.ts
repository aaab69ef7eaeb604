import { expect, test } from 'vitest';
import { channels } from '../../playground/slack/directory.ts';
import { raise } from '../../src/runs/checkpoints/checkpoints.ts';
import { touchCard } from '../../src/store/posts.ts';
import { openOffice } from './office.ts';
import * as rows from './rows.ts';

const ALWAYS = Number.POSITIVE_INFINITY;
const notice = (text) => ({ kind: 'notice', text, notify: false });
const file = (text) => ({ kind: 'file', name: 'changes.diff', title: 'The whole diff', text });
const callsOf = ({ slack }, method) => slack.calls.filter((call) => call.method === method);
const texts = (messages) => messages.map(({ text }) => text);

test('a card and a thread post whose answers were lost are each there once', async () => {
  const office = await openOffice();
  office.slack.loseAnswer('chat.postMessage', 2);
  const card = await office.seed();
  await office.post('a', notice('one'));
  await office.post('b', notice('two'));
  await office.idle();
  expect(office.slack.messages).toHaveLength(3);
  expect(texts(office.thread(card))).toEqual(['one', 'two']);
});

test('a post that was under way at a stop is found after the restart, among many others', async () => {
  const office = await openOffice();
  const { slack } = office;
  for (let i = 0; i < 20; i++) await slack.reply(undefined, 'Chatter');
  const sending = slack.hold('chat.postMessage', 'after');
  await office.insert();
  await sending.reached;
  await office.stop();
  sending.release();
  await office.start();
  await office.idle();
  expect(slack.messages.filter(({ user }) => user === slack.users.bot)).toEqual([await office.card()]);
});

test('files of one name are told apart after a lost answer and after a failure', async () => {
  const office = await openOffice();
  await office.seed();
  office.slack.loseAnswer('files.completeUploadExternal');
  await office.post('a', file('first'));
  await office.idle();
  office.slack.failNext('files.completeUploadExternal', { status: 500 });
  await office.post('b', file('second'));
  await office.post('c', { ...file(''), name: 'npm test.log' });
  await office.idle();
  expect(office.slack.files.map(({ content }) => content)).toEqual(['first', 'second', '\n']);
});

test('a 429 in one channel is waited out, and holds up no other', async () => {
  const office = await openOffice();
  const { slack } = office;
  slack.failNext('chat.postMessage', { status: 429, retryAfterSeconds: 600 });
  await office.insert();
  await slack.waitFor(() => callsOf(office, 'chat.postMessage').length === 1);
  await office.post('a', notice('one'));
  await office.seed({ id: 'r2', channel: channels.second });
  expect(callsOf(office, 'chat.postMessage').map(({ args }) => args.channel)).toEqual([channels.main, channels.second]);
});

test("under Slack's rates everything arrives, and a checkpoint jumps a long queue", async () => {
  const office = await openOffice({ rateScale: 1 });
  const card = await office.seed();
  const sending = office.slack.hold('chat.postMessage');
  for (const key of 'abcdef') await office.post(key, notice(key));
  await sending.reached;
  await office.write((tx) => raise(tx, rows.run(), rows.asks.commit()));
  sending.release();
  await office.idle();
  expect(texts(office.thread(card))).toEqual(['a', expect.stringContaining('before_commit'), ...'bcdef']);
  expect(office.slack.calls.filter(({ error }) => error)).toEqual([]);
});

test('progress is merged into few edits, and the last state is the one shown', async () => {
  const office = await openOffice();
  const card = await office.seed();
  for (let step = 1; step <= 100; step++) {
    const run = rows.run({ state: { activity: { text: `Step ${step}`, since: Date.now() } } });
    await office.write(async (tx) => {
      await tx.db
        .updateTable('runs')
        .set({ state: JSON.stringify(run.state) })
        .execute();
      await touchCard(tx, run, 'progress');
    });
    await new Promise(setImmediate);
  }
  await office.slack.waitFor(() => office.slack.textOf(card).includes('Step 100'));
  expect(card.edits).toBeLessThan(10);
});

test("a deleted card comes back, with its open checkpoint and that one's files in the new thread", async () => {
  const office = await openOffice();
  const { slack } = office;
  const deleted = await office.seed();
  const checkpoint = await office.raise(rows.asks.question());
  await office.post(`log:${checkpoint.ask.key}`, file('Its evidence'));
  await office.idle();
  slack.deleteMessage(deleted);
  const card = await slack.waitFor(() => slack.messages.find(({ thread_ts }) => !thread_ts));
  await slack.waitFor(() => office.thread(card).length === 2);
  await slack.reply(card.ts, 'EUR');
  expect((await office.decision(checkpoint)).text).toBe('EUR');
});

test.each([
  ['archived', (slack, closed) => slack.archive(channels.main, closed)],
  ['without the bot', (slack, closed) => slack.setBotInvited(channels.main, !closed)],
])('posts wait while a channel is %s', async (_, close) => {
  const office = await openOffice();
  const card = await office.seed();
  close(office.slack, true);
  for (const key of 'abc') await office.post(key, notice(key));
  await office.slack.waitFor(() => office.slack.calls.some(({ error }) => error));
  close(office.slack, false);
  await office.idle();
  expect(texts(office.thread(card))).toEqual([...'abc']);
});

test.each([{ error: 'file_uploads_disabled' }, { status: 500 }])(
  'a post that fails with %j blocks no other',
  async (failure) => {
    const office = await openOffice();
    const card = await office.seed();
    office.slack.failNext('files.getUploadURLExternal', failure, ALWAYS);
    await office.post('a', file('first'));
    await office.post('b', notice('after'));
    await office.slack.waitFor(() => texts(office.thread(card)).includes('after'));
  },
);

test('a message that Slack finds too long is sent shorter, and whole as a file', async () => {
  const office = await openOffice();
  const card = await office.seed();
  const summary = 'A line of the summary.\n'.repeat(300);
  office.slack.failNext('chat.postMessage', { error: 'msg_blocks_too_long' });
  await office.post('a', {
    kind: 'dispatch',
    agent: 'executor',
    spec: rows.spec(),
    outcome: rows.outcome({ summary }),
  });
  await office.idle();
  expect(office.slack.textOf(office.thread(card)[0])).toContain('result.txt');
  expect(office.slack.files[0].content).toContain(summary);
  await office.slack.click(office.thread(card)[0], 'Full spec');
  expect(office.slack.textOf(await office.slack.waitFor(() => office.slack.views[0]))).toContain('max_tool_calls: 80');
});
