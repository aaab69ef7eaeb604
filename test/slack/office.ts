import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pino from 'pino';
import { expect, onTestFinished, vi } from 'vitest';
import { startSlack as startStandIn } from '../../playground/slack/stand-in.ts';
import { raise } from '../../src/runs/checkpoints/checkpoints.ts';
import { createEngine } from '../../src/runs/engine.ts';
import { startSlack } from '../../src/slack/bot.ts';
import { getCheckpoint } from '../../src/store/checkpoints.ts';
import { CARD_KEY, getPost, postOnce, touchCard } from '../../src/store/posts.ts';
import { findRuns, getRun, insertRun } from '../../src/store/runs.ts';
import { openSqlite } from '../../src/store/sqlite.ts';
import { refill } from '../../src/store/store.ts';
import { makeRemote } from '../support/remote.ts';
import { PATIENT } from '../support/team.ts';
import * as rows from './rows.ts';

export const SECRET = 'dummy-secret-value';

export const until = (condition) => vi.waitUntil(condition, { timeout: 30_000, interval: 10 });

export const settingsFor = ({ env }, { approvers, ...settings } = {}) => ({
  botToken: env.SLACK_BOT_TOKEN,
  transport: { kind: 'socket', appToken: env.SLACK_APP_TOKEN },
  apiUrl: env.SLACK_API_URL,
  rateFactor: Number(env.SLACK_RATE_FACTOR),
  command: '/team',
  sharedChannels: [],
  approvers: { users: [], groups: [], otherThanRequester: false, alwaysAllow: [], ...approvers },
  ...settings,
});

/** The Slack side on real Bolt, the stand-in and SQLite. No run advances: tests write the rows that the engine would. */
export async function openOffice({
  files,
  remoteUrl,
  rateScale = Number.POSITIVE_INFINITY,
  stopped,
  ...settings
} = {}) {
  const root = mkdtempSync(join(tmpdir(), 'slack-'));
  const slack = await startStandIn({ rateScale, ...PATIENT });
  const log = pino({ level: 'silent' });
  const url = files ? makeRemote(root, files).dir : (remoteUrl ?? join(root, 'absent.git'));
  const remote = { url, author: { name: 'bot', email: 'bot@example.com' }, submodules: [] };
  const repository = {
    remote,
    pushToBase: false,
    hosts: [],
    services: [],
    env: {},
    setupEnv: {},
    mcp: [],
    commitMessage: '',
  };
  const engineSettings = {
    dataDir: root,
    repositories: new Map([
      ['shop', repository],
      ['Docs', repository],
    ]),
    models: {},
    prices: {},
    budget: { max_tool_calls: 80, max_wall_seconds: 600 },
    caps: { runUsd: 10, dayUsd: 100 },
    limits: { agents: 4, checks: 2, checkSeconds: 60, openRuns: 100, compactAtTokens: 100_000 },
    redact: (text) => text.replaceAll(SECRET, '[redacted]'),
  };

  const office = {
    slack,
    async start(changes = {}) {
      await office.stop();
      office.store = await openSqlite(join(root, 'store.db'), log);
      const engine = createEngine({ store: office.store, settings: engineSettings, forges: {}, log });
      office.bot = await startSlack(engine, settingsFor(slack, { ...settings, ...changes }));
      await refill(office.store);
    },
    async stop() {
      await Promise.all([office.bot?.stop(), office.store?.close()]);
      office.bot = office.store = undefined;
    },
    write: (body) => office.store.transaction(body),
    run: (id = 'r1') => getRun(office.store.db, id),
    runs: () => findRuns(office.store.db, { channel: slack.channels.main, limit: 100 }),
    checkpoint: ({ id }) => getCheckpoint(office.store.db, id),
    decision: (checkpoint) => until(async () => (await office.checkpoint(checkpoint)).decision),
    insert: (fields) =>
      office.write(async (tx) => {
        const run = rows.run(fields);
        await insertRun(tx, run);
        await touchCard(tx, run, 'urgent');
        return run;
      }),
    async card(id = 'r1') {
      const ts = await until(async () => (await getPost(office.store.db, id, CARD_KEY))?.ts);
      return slack.messages.find((message) => message.ts === ts);
    },
    /** A run whose card is up. */
    seed: async (fields) => office.card((await office.insert(fields)).id),
    async raise(ask, id = 'r1') {
      const checkpoint = await office.write(async (tx) => raise(tx, await getRun(tx.db, id), ask));
      await office.idle();
      return checkpoint;
    },
    post: (key, content, id = 'r1') => office.write(async (tx) => postOnce(tx, await getRun(tx.db, id), key, content)),
    thread: (card) =>
      slack.messages.filter((m) => m.thread_ts === card.ts && m.user === slack.users.bot && !m.ephemeralTo),
    whispers: () => slack.messages.filter((message) => message.ephemeralTo),
    /** The private answer to what `act` does. */
    async answerTo(act) {
      const before = office.whispers().length;
      await act();
      return slack.waitFor(() => office.whispers()[before]);
    },
    ask: async (text, as) => slack.textOf(await office.answerTo(() => slack.command(text, as))),
    /** Until all that came in is taken, and all that is urgent is sent. */
    idle: () =>
      until(async () => {
        const { db } = office.store;
        const waiting = await db.selectFrom('inbox').select('key').where('payload', 'is not', null).execute();
        const unsent = await db.selectFrom('posts').select('key').whereRef('urgent', '>', 'sent').execute();
        return waiting.length + unsent.length === 0;
      }),
    /** Until a reply has been stored and acted on. */
    taken: ({ message }) =>
      until(() => {
        const query = office.store.db.selectFrom('inbox').select('key').where('payload', 'is', null);
        return query.where('key', 'like', `%${message.ts}`).executeTakeFirst();
      }),
  };

  onTestFinished(async () => {
    await office.stop();
    await slack.stop();
    rmSync(root, { recursive: true, force: true });
    expect(slack.violations).toEqual([]);
  });
  if (!stopped) await office.start();
  return office;
}
