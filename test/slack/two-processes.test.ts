// A process that stood still finds that another has delivered in its place. The test plays that other process.
import { expect, test } from 'vitest';
import { asProse } from '../../src/domain/event.ts';
import { getPost, markPost } from '../../src/store/posts.ts';
import { startHarness } from './harness.ts';

const notice = (text) => ({ kind: 'notice', event: asProse(text), notify: false });

async function deliverElsewhere({ store }, key) {
  const post = await getPost(store.db, 'r1', key);
  await markPost(store.db, post, { ts: '1.000001', sent: post.version });
}

test('a post that another process has sent since it was read is not sent again', async () => {
  const harness = await startHarness();
  const card = await harness.seed();
  harness.slack.failNext('chat.postMessage', { status: 500 });
  const looking = harness.slack.hold('conversations.replies', 'after');
  await harness.post('a', notice('one'));
  await looking.reached;
  await deliverElsewhere(harness, 'a');
  looking.release();
  await harness.post('b', notice('two'));
  await harness.idle();
  const posted = harness.slack.calls.filter(({ method, error }) => method === 'chat.postMessage' && !error);
  expect(posted.map(({ args }) => args.text)).toEqual([card.text, 'two']);
});

test('a post that arrives after another process has sent its own is taken down again', async () => {
  const harness = await startHarness();
  const card = await harness.seed();
  const sending = harness.slack.hold('chat.postMessage');
  await harness.post('a', notice('one'));
  await sending.reached;
  await deliverElsewhere(harness, 'a');
  sending.release();
  await harness.post('b', notice('two'));
  await harness.idle();
  expect(harness.thread(card).map(({ text }) => text)).toEqual(['two']);
  expect((await getPost(harness.store.db, 'r1', 'a')).ts).toBe('1.000001');
});
