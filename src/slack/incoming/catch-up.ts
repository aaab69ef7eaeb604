// Slack drops events while no socket is open, so the threads in which a reply could matter are read again.
import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import pRetry, { type Options } from 'p-retry';
import { DatabaseAway } from '../../store/store.ts';
import { threadsWithAgents, threadsWithQuestions } from '../../store/threads.ts';
import { boltLogger, type Client, createClient, isOutage, messagesSince, rateLimitMs } from '../api.ts';
import type { Context } from '../context.ts';
import { recordMessage } from './replies.ts';

/** 40 of the 50 reads that Slack allows a minute. Mentions and posts in doubt need the rest. */
const READS = { count: 10, everyMs: 15_000 };
const OUTAGE_RETRY_MS = 2000;
const UNTIL_DATABASE_IS_BACK: Options = {
  retries: Number.POSITIVE_INFINITY,
  maxTimeout: 5000,
  shouldRetry: ({ error }) => error instanceof DatabaseAway,
};

/**
 * Thousands of threads take hours, so two rounds may share the rate: the oldest is left to finish, so that every thread
 * gets its turn however often the socket drops, and the newest starts again with those that matter most.
 */
export function createCatchUp(context: Context): { begin(): void; stop(): void } {
  const { engine, settings, stopping } = context;
  const turns = new PQueue({ intervalCap: READS.count, interval: READS.everyMs / settings.rateFactor, strict: true });
  const client = createClient(settings.botToken, settings, boltLogger(engine), (url, init) =>
    turns.add(() => context.fetch(url, init), { signal: stopping }),
  );
  let rounds: AbortController[] = [];
  return {
    begin() {
      const round = new AbortController();
      const { signal } = round;
      rounds.splice(1, 1, round)[0]?.abort();
      pRetry(() => readThreads(context, client, signal), { ...UNTIL_DATABASE_IS_BACK, signal })
        .catch((err: unknown) => signal.aborted || engine.log.error({ err }, 'Catching up failed'))
        .finally(() => {
          rounds = rounds.filter((other) => other !== round);
        });
    },
    stop() {
      for (const round of rounds) round.abort();
      turns.clear();
    },
  };
}

/** Those in which an agent works come first, as steering is soon too late. */
async function readThreads(context: Context, client: Client, signal: AbortSignal): Promise<void> {
  const { store, log } = context.engine;
  const threads = [...(await threadsWithAgents(store.db)), ...(await threadsWithQuestions(store.db))];
  for (let thread = threads.shift(); thread && !signal.aborted; thread = threads.shift()) {
    try {
      for await (const message of messagesSince(client, thread.channel, thread.ts, thread.since)) {
        signal.throwIfAborted();
        await recordMessage(context, thread.channel, message);
      }
    } catch (err) {
      if (signal.aborted) return;
      if (err instanceof DatabaseAway) throw err;
      log.warn({ err, run: thread.run, channel: thread.channel }, 'Could not catch up with a thread');
      if (!isOutage(err)) continue;
      threads.push(thread);
      await sleep(rateLimitMs(err) ?? OUTAGE_RETRY_MS, undefined, { signal });
    }
  }
}
