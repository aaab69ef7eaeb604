import { expect, test } from 'vitest';
import { channels } from '../../playground/slack/directory.ts';
import { asProse } from '../../src/domain/event.ts';
import { postKey } from '../../src/domain/post.ts';
import { raiseCheckpoint } from '../../src/engine/checkpoints.ts';
import { redrawCard } from '../../src/store/posts.ts';
import { startHarness } from './harness.ts';
import * as rows from './rows.ts';

const ALWAYS = Number.POSITIVE_INFINITY;
const notice = (text) => ({ kind: 'notice', event: asProse(text), notify: false });
const file = (text) => ({ kind: 'file', name: 'changes.diff', title: { kind: 'diff-file' }, text });
const callsOf = ({ slack }, method) => slack.calls.filter((call) => call.method === method);
const texts = (messages) => messages.map(({ text }) => text);

test('a card and a thread post whose answers were lost are each there once', async () => {
  const harness = await startHarness();
  harness.slack.loseAnswer('chat.postMessage', 2);
  const card = await harness.seed();
  await harness.post('a', notice('one'));
  await harness.post('b', notice('two'));
  await harness.idle();
  expect(harness.slack.messages).toHaveLength(3);
  expect(texts(harness.thread(card))).toEqual(['one', 'two']);
});

test('a post that was under way at a stop is found after the restart, among many others', async () => {
  const harness = await startHarness();
  const { slack } = harness;
  for (let i = 0; i < 20; i++) await slack.reply(undefined, 'Chatter');
  const sending = slack.hold('chat.postMessage', 'after');
  await harness.insert();
  await sending.reached;
  await harness.stop();
  sending.release();
  await harness.start();
  await harness.idle();
  expect(slack.messages.filter(({ user }) => user === slack.users.bot)).toEqual([await harness.card()]);
});

test('files of one name are told apart after a lost answer and after a failure', async () => {
  const harness = await startHarness();
  await harness.seed();
  harness.slack.loseAnswer('files.completeUploadExternal');
  await harness.post('a', file('first'));
  await harness.idle();
  harness.slack.failNext('files.completeUploadExternal', { status: 500 });
  await harness.post('b', file('second'));
  await harness.post('c', { ...file(''), name: 'npm test.log' });
  await harness.idle();
  expect(harness.slack.files.map(({ content }) => content)).toEqual(['first', 'second', '\n']);
});

test('a 429 in one channel is waited out, and holds up no other', async () => {
  const harness = await startHarness();
  const { slack } = harness;
  slack.failNext('chat.postMessage', { status: 429, retryAfterSeconds: 600 });
  await harness.insert();
  await slack.waitFor(() => callsOf(harness, 'chat.postMessage').length === 1);
  await harness.post('a', notice('one'));
  await harness.seed({ id: 'r2', channel: channels.second });
  expect(callsOf(harness, 'chat.postMessage').map(({ args }) => args.channel)).toEqual([
    channels.main,
    channels.second,
  ]);
});

test("under Slack's rates everything arrives, and a checkpoint jumps a long queue", async () => {
  const harness = await startHarness({ rateScale: 1 });
  const card = await harness.seed();
  const sending = harness.slack.hold('chat.postMessage');
  for (const key of 'abcdef') await harness.post(key, notice(key));
  await sending.reached;
  await harness.write((tx) => raiseCheckpoint(tx, rows.run(), rows.requests.commit()));
  sending.release();
  await harness.idle();
  expect(texts(harness.thread(card))).toEqual(['a', expect.stringContaining('before_commit'), ...'bcdef']);
  expect(harness.slack.calls.filter(({ error }) => error)).toEqual([]);
});

test('progress is merged into few edits, and the last state is the one shown', async () => {
  const harness = await startHarness();
  const card = await harness.seed();
  for (let step = 1; step <= 100; step++) {
    const run = rows.run({
      state: { status: 'live', activity: { event: asProse(`Step ${step}`), since: Date.now() } },
    });
    await harness.write(async (tx) => {
      await tx.db
        .updateTable('runs')
        .set({ state: JSON.stringify(run.state) })
        .execute();
      await redrawCard(tx, run, 'progress');
    });
    await new Promise(setImmediate);
  }
  await harness.slack.waitFor(() => harness.slack.textOf(card).includes('Step 100'));
  expect(card.edits).toBeLessThan(10);
});

test("a deleted card comes back, with its open checkpoint and that one's files in the new thread", async () => {
  const harness = await startHarness();
  const { slack } = harness;
  const deleted = await harness.seed();
  const checkpoint = await harness.raise(rows.requests.question());
  await harness.post(postKey.diff(checkpoint.request.key), file('Its evidence'));
  await harness.idle();
  slack.deleteMessage(deleted);
  const card = await slack.waitFor(() => slack.messages.find(({ thread_ts }) => !thread_ts));
  await slack.waitFor(() => harness.thread(card).length === 2);
  await slack.reply(card.ts, 'EUR');
  expect((await harness.decision(checkpoint)).text).toBe('EUR');
});

test.each([
  ['archived', (slack, closed) => slack.archive(channels.main, closed)],
  ['without the bot', (slack, closed) => slack.setBotInvited(channels.main, !closed)],
])('posts wait while a channel is %s', async (_, close) => {
  const harness = await startHarness();
  const card = await harness.seed();
  close(harness.slack, true);
  for (const key of 'abc') await harness.post(key, notice(key));
  await harness.slack.waitFor(() => harness.slack.calls.some(({ error }) => error));
  close(harness.slack, false);
  await harness.idle();
  expect(texts(harness.thread(card))).toEqual([...'abc']);
});

test.each([{ error: 'file_uploads_disabled' }, { status: 500 }])(
  'a post that fails with %j blocks no other',
  async (failure) => {
    const harness = await startHarness();
    const card = await harness.seed();
    harness.slack.failNext('files.getUploadURLExternal', failure, ALWAYS);
    await harness.post('a', file('first'));
    await harness.post('b', notice('after'));
    await harness.slack.waitFor(() => texts(harness.thread(card)).includes('after'));
  },
);

test('a message that Slack finds too long is sent shorter, and whole as a file', async () => {
  const harness = await startHarness();
  const card = await harness.seed();
  const summary = 'A line of the summary.\n'.repeat(300);
  harness.slack.failNext('chat.postMessage', { error: 'msg_blocks_too_long' });
  await harness.post('a', {
    kind: 'dispatch',
    agent: 'executor',
    spec: rows.spec(),
    outcome: rows.outcome({ summary }),
  });
  await harness.idle();
  expect(harness.slack.textOf(harness.thread(card)[0])).toContain('result.txt');
  expect(harness.slack.files[0].content).toContain(summary);
  await harness.slack.click(harness.thread(card)[0], 'Full spec');
  expect(harness.slack.textOf(await harness.slack.waitFor(() => harness.slack.views[0]))).toContain(
    'max_tool_calls: 80',
  );
});
