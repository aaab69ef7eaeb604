// One post, sent once. An attempt is noted first, so that if its outcome is unknown the post is looked for before it is repeated.

import { createHash } from 'node:crypto';
import type { Post, PostContent } from '../../domain/post.ts';
import { checkpointsOf } from '../../store/checkpoints.ts';
import { adoptMessage, beginAttempt, markPost, postAt, redrawCard, repostCheckpoint } from '../../store/posts.ts';
import type { Message } from '../blocks/layout.ts';
import { LIMITS } from '../blocks/limits.ts';
import { brief } from '../blocks/text.ts';
import { messagesSince, rateLimitMs, refusalCode, type SlackMessage } from '../client/api.ts';
import type { Context } from '../client/context.ts';
import { describe } from '../wording/describe.ts';

const EVENT_TYPE = 'team_dispatch_post';

/** Anyone in the channel can read metadata, and a post's key may name a host or a file. */
const markOf = ({ runId, key }: Post) => createHash('sha256').update(`${runId}:${key}`).digest('hex').slice(0, 32);

/** Undefined when another process has got to the post first. */
async function attempt<T>({ engine }: Context, post: Post, call: () => Promise<T>): Promise<T | undefined> {
  if (!(await beginAttempt(engine.store.db, post))) return undefined;
  try {
    return await call();
  } catch (error) {
    const notSent = refusalCode(error) !== undefined || rateLimitMs(error) !== undefined;
    if (notSent && !post.attemptedAt) await markPost(engine.store.db, post, { attempted_at: null });
    throw error;
  }
}

/** What the bot has said there since an attempt whose outcome is unknown. */
async function* sinceAttempt({ client, self }: Context, post: Post, threadTs?: string): AsyncGenerator<SlackMessage> {
  if (!post.attemptedAt) return;
  for await (const message of messagesSince(client, post.channel, threadTs, post.attemptedAt)) {
    if (message.user === self.userId || message.bot_id === self.botId) yield message;
  }
}

/** A card goes up again, and with it the open checkpoints of its thread. Any other deleted post stays deleted. */
async function onDeleted({ engine }: Context, post: Post): Promise<void> {
  await engine.store.transaction(async (tx) => {
    if (post.content.kind !== 'card') return markPost(tx.db, post, { sent: post.version });
    await markPost(tx.db, post, { ts: null, attempted_at: null });
    await redrawCard(tx, { id: post.runId, channel: post.channel }, 'urgent');
    for (const checkpoint of await checkpointsOf(tx.db, post.runId)) {
      if (checkpoint.status === 'open') await repostCheckpoint(tx, checkpoint);
    }
  });
}

export async function sendMessage(context: Context, post: Post, message: Message, threadTs?: string): Promise<void> {
  const { client, engine } = context;
  const { db } = engine.store;
  const content = { ...message, channel: post.channel, parse: 'none' as const };
  if (post.ts) {
    try {
      await client.chat.update({ ...content, ts: post.ts });
    } catch (error) {
      if (!/^(message_not_found|cant_update_message)$/.test(refusalCode(error) ?? '')) throw error;
      return onDeleted(context, post);
    }
    return markPost(db, post, { sent: post.version });
  }
  const key = markOf(post);
  for await (const { ts, metadata } of sinceAttempt(context, post, threadTs)) {
    const payload: { key?: unknown } = metadata?.event_payload ?? {};
    // It may show an older state, so the post stays unsent, and is edited next.
    if (ts && payload.key === key) return void (await adoptMessage(db, post, { ts }));
  }
  const metadata = { event_type: EVENT_TYPE, event_payload: { key } };
  const sent = await attempt(context, post, () =>
    client.chat.postMessage({ ...content, thread_ts: threadTs, metadata, unfurl_links: false, unfurl_media: false }),
  );
  if (!sent?.ts || (await adoptMessage(db, post, { ts: sent.ts, sent: post.version }))) return;
  // This process froze during the call, and another has posted in its place.
  await client.chat.delete({ channel: post.channel, ts: sent.ts });
}

/** A file has no metadata. It is known by its name, and by an id that no other post has stored as its `ts`. */
export async function sendFile(
  context: Context,
  post: Post,
  file: Extract<PostContent, { kind: 'file' }>,
  threadTs: string,
) {
  const { client, engine } = context;
  const { db } = engine.store;
  const done = (ts: string | undefined) => markPost(db, post, { ts, sent: post.version });
  if (post.ts) return done(post.ts);
  const filename = file.name.replace(/[^\w.-]+/g, '-').slice(-100) || 'file.txt';
  for await (const { files = [] } of sinceAttempt(context, post, threadTs)) {
    for (const { id, name } of files) {
      if (id && name === filename && !(await postAt(db, post.channel, id))) return done(id);
    }
  }
  const upload = { filename, title: brief(describe(file.title), LIMITS.fileTitle).mrkdwn || filename };
  const sent = await attempt(context, post, () =>
    client.filesUploadV2({ ...upload, channel_id: post.channel, thread_ts: threadTs, content: file.text || '\n' }),
  );
  if (sent) await done(sent.files[0]?.files?.[0]?.id);
}
