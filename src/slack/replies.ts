import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { answer } from '../runs/decide.ts';
import { checkpointTs } from '../store/checkpoint-posts.ts';
import { checkpointsOf } from '../store/checkpoints.ts';
import { CARD_KEY, postAt } from '../store/posts.ts';
import { threadsWithQuestions } from '../store/questions.ts';
import { DatabaseAway } from '../store/store.ts';
import { isOutage, messagesSince, rateLimitMs } from './api.ts';
import { say } from './cards/answers.ts';
import type { Context } from './context.ts';
import { type Caller, type Reaction, record } from './incoming.ts';
import { answerIn } from './typed.ts';

const OUTAGE_RETRY_MS = 2000;

const humanReply = z.object({
  subtype: z.enum(['thread_broadcast', 'file_share']).optional(),
  bot_id: z.null().optional(),
  user: z.string(),
  ts: z.string(),
  thread_ts: z.string(),
  text: z.string().default(''),
});

/** Stores a message if it is a person's reply to a run's card. Its event and a catch-up share one key. */
export async function recordReply({ engine, self }: Context, channel: string, message: unknown): Promise<void> {
  const reply = humanReply.safeParse(message).data;
  if (!reply || reply.user === self.userId || reply.ts === reply.thread_ts) return;
  const card = await postAt(engine.store.db, channel, reply.thread_ts);
  const text = answerIn(reply.text, self.userId);
  if (card?.key !== CARD_KEY || text === undefined) return;
  const { user, ts, thread_ts: threadTs } = reply;
  const item = { kind: 'reply' as const, channel, user, threadTs, run: card.runId, ts };
  await engine.store.transaction((tx) =>
    record(tx, `reply:${channel}:${ts}`, { ...item, text: engine.settings.redact(text) }),
  );
}

type Reply = { run: string; ts: string; text: string };

/** The labels of the open questions that came before a reply, and whether any came after. */
export async function questionsAround({ engine }: Context, reply: Reply) {
  const { db } = engine.store;
  const around = { before: [] as string[], anyAfter: false };
  for (const { id, status, ask, createdAt } of await checkpointsOf(db, reply.run)) {
    if (status !== 'open' || ask.shown.kind !== 'question' || ask.shown.reply === 'none') continue;
    // Slack's clock and ours can differ, so either may say that the question came first.
    const postedAt = Number((await checkpointTs(db, reply.run, id)) ?? Number.POSITIVE_INFINITY);
    if (Number(reply.ts) > Math.min(createdAt / 1000, postedAt)) around.before.push(ask.shown.label);
    else around.anyAfter = true;
  }
  return around;
}

export async function takeReply(context: Context, { person }: Caller, reply: Reply): Promise<Reaction> {
  if (!reply.text) return say('Files are not passed to the agent. Put your answer into the text of a reply.');
  const { before, anyAfter } = await questionsAround(context, reply);
  // A reply that arrives late must not be taken for the answer to a question that its author never saw.
  const unclear = anyAfter && !before.some((label) => new RegExp(`^${label}\\b`, 'i').test(reply.text));
  if (unclear && before.length !== 1) return say('Your reply crossed with a new question. Please send it again.');
  const text = unclear ? `${before[0]} ${reply.text}` : reply.text;
  return async (tx) => {
    const answered = await answer(tx, reply.run, person, text);
    return answered.ok || !answered.reason ? undefined : say(answered.reason);
  };
}

/** Slack drops events while no socket is open, so this reads the threads in which an answer is awaited. */
export async function catchUp(context: Context, signal: AbortSignal): Promise<void> {
  const { engine, client } = context;
  const threads = await threadsWithQuestions(engine.store.db);
  for (let thread = threads.shift(); thread && !signal.aborted; thread = threads.shift()) {
    try {
      for await (const message of messagesSince(client, thread.channel, thread.ts, thread.since)) {
        signal.throwIfAborted();
        await recordReply(context, thread.channel, message);
      }
    } catch (err) {
      if (signal.aborted) return;
      if (err instanceof DatabaseAway) throw err;
      engine.log.warn({ err, run: thread.run, channel: thread.channel }, 'Could not catch up with a thread');
      if (!isOutage(err)) continue;
      threads.push(thread);
      await sleep(rateLimitMs(err) ?? OUTAGE_RETRY_MS, undefined, { signal });
    }
  }
}
