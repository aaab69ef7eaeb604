// A process that stood still finds that another has delivered in its place. The test plays that other process.
import { expect, test } from 'vitest';
import { getPost, markPost } from '../../src/store/posts.ts';
import { openOffice } from './office.ts';

const notice = (text) => ({ kind: 'notice', text, notify: false });

async function deliverElsewhere({ store }, key) {
  const post = await getPost(store.db, 'r1', key);
  await markPost(store.db, post, { ts: '1.000001', sent: post.version });
}

test('a post that another process has sent since it was read is not sent again', async () => {
  const office = await openOffice();
  const card = await office.seed();
  office.slack.failNext('chat.postMessage', { status: 500 });
  const looking = office.slack.hold('conversations.replies', 'after');
  await office.post('a', notice('one'));
  await looking.reached;
  await deliverElsewhere(office, 'a');
  looking.release();
  await office.post('b', notice('two'));
  await office.idle();
  const posted = office.slack.calls.filter(({ method, error }) => method === 'chat.postMessage' && !error);
  expect(posted.map(({ args }) => args.text)).toEqual([card.text, 'two']);
});

test('a post that arrives after another process has sent its own is taken down again', async () => {
  const office = await openOffice();
  const card = await office.seed();
  const sending = office.slack.hold('chat.postMessage');
  await office.post('a', notice('one'));
  await sending.reached;
  await deliverElsewhere(office, 'a');
  sending.release();
  await office.post('b', notice('two'));
  await office.idle();
  expect(office.thread(card).map(({ text }) => text)).toEqual(['two']);
  expect((await getPost(office.store.db, 'r1', 'a')).ts).toBe('1.000001');
});
