import { CARD_KEY, getPost, markPost, type Post, postOnce, touchCard, unsentPosts } from '../../store/posts.ts';
import type { Handler } from '../../store/queue.ts';
import { rateLimitMs } from '../api.ts';
import type { Context } from '../context.ts';
import type { Message } from '../layout.ts';
import { LIMITS } from '../limits.ts';
import { draw } from './draw.ts';
import { Pace } from './pace.ts';
import { sendFile, sendMessage } from './send.ts';

export const DELIVER_CONCURRENCY = 8;

/** How often a card that shows a running time is drawn again. */
const TICK_MS = 15_000;

/** Up to this many, posts go out in the order they were written. Past it, checkpoints jump the queue. */
const SHORT_QUEUE = 4;

/** A channel gives way to the others after this many posts. */
const POSTS_A_TURN = 10;

/** What tells an edit that people wait for from one that only shows progress. */
const gistOf = ({ text, blocks }: Message) => JSON.stringify([text, blocks.filter(({ type }) => type === 'actions')]);

type Deliverer = { handler: Handler; reopen(channel: string): void; stop(): void };

/** The `deliver` job: brings a channel's messages up to date with the store. */
export function createDeliverer(context: Context): Deliverer {
  const { store, log } = context.engine;
  const pace = new Pace(context.settings.rateFactor);
  const ticks = new Map<string, NodeJS.Timeout>();
  const again = (channel: string, delayMs?: number) =>
    store.transaction(async (tx) => tx.enqueue('deliver', channel, delayMs));
  const warn = (err: unknown) => log.warn({ err }, 'A card could not be queued');

  function tick({ runId: id, channel }: Post, ticking: boolean | undefined) {
    clearTimeout(ticks.get(id));
    ticks.delete(id);
    if (!ticking) return;
    const touch = () => store.transaction((tx) => touchCard(tx, { id, channel }, 'progress')).catch(warn);
    ticks.set(id, setTimeout(touch, TICK_MS).unref());
  }

  function inOrder(posts: Post[]): Post[] {
    const rank = ({ urgent, content: { kind } }: Post) => {
      if (!urgent) return 2;
      return kind === 'card' || (kind === 'checkpoint' && posts.length > SHORT_QUEUE) ? 0 : 1;
    };
    return posts.toSorted((a, b) => rank(a) - rank(b) || pace.lastSentAt(a) - pace.lastSentAt(b));
  }

  /** Undefined once it is sent, else the time to come back. */
  async function send(post: Post): Promise<number | undefined> {
    const { content } = post;
    const dueAt = Math.max(pace.heldUntil(post), post.urgent ? 0 : pace.turnAt(post));
    if (dueAt > Date.now()) return dueAt;
    if (await context.access.isExposed(post.channel)) {
      throw new Error('The channel has been shared with another organisation. Unshare it, or list it in team.yml.');
    }
    const threadTs = content.kind === 'card' ? undefined : (await getPost(store.db, post.runId, CARD_KEY))?.ts;
    // Its card is among the unsent too, and sets the time.
    if (content.kind !== 'card' && !threadTs) return Number.POSITIVE_INFINITY;
    if (content.kind === 'file') {
      await sendFile(context, post, content, threadTs ?? '');
      return void pace.sent(post, '');
    }
    // Slack does not document this limit, so where it turns out lower, more goes into a file.
    const room = LIMITS.messageText / (pace.lastRefusal(post) === 'msg_blocks_too_long' ? 3 : 1);
    const drawn = await draw(store.db, post, content, { settings: context.settings, room });
    if (!drawn) return void (await markPost(store.db, post, { sent: post.version }));
    const gist = gistOf(drawn.message);
    const turnAt = Math.max(pace.turnAt(post, gist), drawn.notBefore ?? 0);
    if (turnAt > Date.now()) return turnAt;
    for (const { key, ...file } of drawn.overflows) {
      const run = { id: post.runId, channel: post.channel };
      await store.transaction((tx) => postOnce(tx, run, key, { kind: 'file', ...file }));
    }
    await sendMessage(context, post, drawn.message, threadTs);
    if (content.kind === 'card') tick(post, drawn.ticking);
    return void pace.sent(post, gist);
  }

  /** Sends the first post that can go. Undefined when one went, else the time at which one can. */
  async function sendNext(channel: string, signal: AbortSignal): Promise<number | undefined> {
    let soonest = Number.POSITIVE_INFINITY;
    for (const post of inOrder(await unsentPosts(store.db, channel))) {
      if (signal.aborted) break;
      const at = await send(post).catch((err: unknown) => {
        pace.failed(post, err);
        const level = rateLimitMs(err) === undefined ? 'warn' : 'debug';
        log[level]({ err, run: post.runId, post: post.key, channel }, 'A post did not go out and will be tried again');
        return pace.heldUntil(post);
      });
      if (at === undefined) return undefined;
      soonest = Math.min(soonest, at);
    }
    return soonest;
  }

  return {
    async handler(channel, signal) {
      for (let sent = 0; sent < POSTS_A_TURN; sent++) {
        const at = await sendNext(channel, signal);
        if (at === undefined) continue;
        // The jitter gives every channel its share of the edits.
        if (Number.isFinite(at)) await again(channel, Math.max(at - Date.now(), 0) + 1 + Math.random() * 50);
        return;
      }
      await again(channel);
    },
    reopen(channel) {
      if (pace.reopen(channel)) again(channel).catch(warn);
    },
    stop: () => ticks.forEach(clearTimeout),
  };
}
