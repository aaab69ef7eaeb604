import { join } from 'node:path';
import { sql } from 'kysely';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { asProse } from '../../src/domain/event.ts';
import { postKey } from '../../src/domain/post.ts';
import { queuePositions } from '../../src/store/agent-queue.ts';
import { findCheckResult, saveCheckResult } from '../../src/store/check-results.ts';
import {
  checkpointsOf,
  currentCheckpoint,
  decisionsOn,
  insertCheckpoint,
  releaseKey,
  storeDecision,
} from '../../src/store/checkpoints.ts';
import { countOf } from '../../src/store/counts.ts';
import {
  appendJournal,
  claimDispatch,
  dispatchesOf,
  insertDispatch,
  readJournal,
  saveDispatch,
} from '../../src/store/dispatches.ts';
import { raiseEpochs, watchEpochs } from '../../src/store/epochs.ts';
import { addInboxItem, markProcessed, nextInboxItem } from '../../src/store/inbox.ts';
import { packsOf } from '../../src/store/packs.ts';
import { markPost, postAt, postOnce, redrawCard, repostCheckpoint, unsentPosts } from '../../src/store/posts.ts';
import {
  allowHostsAlways,
  alwaysAllowedHosts,
  channelRepository,
  setChannelRepository,
} from '../../src/store/preferences.ts';
import { addRecords, markPushed, recordsOf } from '../../src/store/records.ts';
import { dueReminders } from '../../src/store/reminders.ts';
import {
  claimRun,
  clearWakeups,
  countFollowUps,
  findRuns,
  getRun,
  insertRun,
  lockRunAtEpoch,
  runsOnBranch,
  saveRun,
  wakeRun,
} from '../../src/store/runs.ts';
import { addSpending, spent } from '../../src/store/spending.ts';
import { addSteeringMessage, steeringOf } from '../../src/store/steering.ts';
import { requeueOutstanding } from '../../src/store/store.ts';
import { type Postgres, startPostgres } from '../support/postgres.ts';
import { addRun, heldJobs, newFolder, open, send, until } from './databases.ts';
import { dispatchOf, member, passed, question, runOf, said } from './rows.ts';

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres.stop());

const AWKWARD = "it's \u0000 \ud800 💥 $1 \\";
const dispatch = dispatchOf('d1', 'r1');

describe.each([
  ['SQLite', async () => join(newFolder(), 'team.sqlite')],
  ['PostgreSQL', () => postgres.createDatabase()],
])('%s', (_, create) => {
  const fresh = async () => open(await create());

  describe('the store', () => {
    test('keeps runs, newest first, and shuts out a holder whose epoch has passed', async () => {
      const store = await fresh();
      for (const id of ['r1', 'r2', 'r3']) await addRun(store, id);
      const [early, late] = [await claimRun(store.db, 'r2'), await claimRun(store.db, 'r2')];
      await store.transaction(async (tx) => {
        expect([await lockRunAtEpoch(tx, early.run), await lockRunAtEpoch(tx, late.run)]).toEqual([false, true]);
        await saveRun(tx, { ...late.run, state: { status: 'failed', reason: asProse(AWKWARD) } });
      });
      const ids = async (filter) =>
        (await findRuns(store.db, { channel: 'C1', limit: 9, ...filter })).map(({ id }) => id);
      expect((await getRun(store.db, 'r2')).state).toEqual({ status: 'failed', reason: asProse(AWKWARD) });
      expect(await ids({ requesterId: member.id })).toEqual(['r3', 'r2', 'r1']);
      expect(await ids({ statuses: ['failed'] })).toEqual(['r2']);
      expect(await ids({ statuses: [] })).toEqual([]);
      expect(await countOf(store.db, 'liveRuns')).toBe(2);
    });

    test('a wake-up that comes after the claim stays due', async () => {
      const store = await fresh();
      await addRun(store, 'r1');
      const { due } = await claimRun(store.db, 'r1');
      await store.transaction((tx) => wakeRun(tx, 'r1'));
      await clearWakeups(store.db, 'r1', due);
      expect((await claimRun(store.db, 'r1')).due).toBe(2);
      await clearWakeups(store.db, 'r1', 2);
      expect((await claimRun(store.db, 'r1')).due).toBe(0);
    });

    test('a raised epoch aborts the job of a dispatch and refuses its writes', async () => {
      const store = await fresh();
      await addRun(store, 'r1');
      await store.transaction((tx) => insertDispatch(tx, dispatch));
      const held = await claimDispatch(store.db, 'd1');
      await store.transaction(async (tx) => {
        expect(await saveDispatch(tx, { ...held, usd: 0.5 })).toBe(true);
        await appendJournal(tx, 'd1', 0, ['first', AWKWARD].map(said));
      });
      const jobs = heldJobs();
      const row = { table: 'dispatches', id: 'd1', epoch: held.epoch } as const;
      const job = watchEpochs(store.db)(row, new AbortController().signal, (signal) => jobs.handler('d1', signal));
      await store.transaction((tx) => raiseEpochs(tx, 'r1'));
      await job;
      expect(jobs.aborted).toEqual(['d1']);
      expect(await store.transaction((tx) => saveDispatch(tx, { ...held, usd: 9 }))).toBe(false);
      expect(await dispatchesOf(store.db, 'r1')).toMatchObject([{ usd: 0.5 }]);
      expect(await readJournal(store.db, 'd1', 1)).toEqual([said(AWKWARD)]);
    });

    test('of many decisions at once, one counts', async () => {
      const store = await fresh();
      const { id } = await store.transaction((tx) => insertCheckpoint(tx, 'r1', question('k'), 'hash'));
      const decide = (at: number) =>
        store.transaction((tx) => storeDecision(tx, id, { choice: 'approve', by: member, at }));
      const won = await Promise.all([0, 1, 2, 3, 4].map(decide));
      await store.transaction((tx) => releaseKey(tx, id));
      expect(won.filter(Boolean)).toHaveLength(1);
      expect(await checkpointsOf(store.db, 'r1')).toMatchObject([
        { status: 'decided', current: false, decision: { at: won.indexOf(true) } },
      ]);
    });

    test('decisions are found by kind and by key, until the key is released', async () => {
      const store = await fresh();
      const network = { key: 'n', name: 'n', payload: { kind: 'network', call: 'curl', hosts: [] } };
      await store.transaction(async (tx) => {
        for (const request of [question('open'), question('decided'), question('released'), network]) {
          const { id } = await insertCheckpoint(tx, 'r1', request, '');
          if (request.key !== 'open') await storeDecision(tx, id, { choice: 'approve', by: member, at: 1 });
          if (request.key === 'released') await releaseKey(tx, id);
        }
      });
      expect(await decisionsOn(store.db, 'r1', ['question'])).toMatchObject([{ request: { key: 'decided' } }]);
      expect(await currentCheckpoint(store.db, 'r1', 'open')).toMatchObject({ status: 'open' });
      expect(await currentCheckpoint(store.db, 'r1', 'released')).toBeUndefined();
    });

    test('only a checkpoint that blocks gets a reminder, and a repost leaves that reminder alone', async () => {
      const store = await fresh();
      await addRun(store, 'r1');
      const run = { id: 'r1', channel: 'C1' };
      await store.transaction((tx) => insertCheckpoint(tx, 'r1', question('left', 'record'), ''));
      const checkpoint = await store.transaction((tx) => insertCheckpoint(tx, 'r1', question('blocks'), ''));
      const reminder = postKey.reminder(checkpoint.id);
      expect(await dueReminders(store.db, Date.now() + 1000, 9)).toEqual([{ ...run, key: reminder }]);
      const own = [postKey.checkpoint(checkpoint.id), postKey.overflow(checkpoint.id), postKey.diff('blocks')];
      await store.transaction(async (tx) => {
        for (const key of [...own, reminder]) await postOnce(tx, run, key, { kind: 'card' });
        await tx.db.updateTable('posts').set({ sent: 1, ts: '1.1' }).execute();
        await repostCheckpoint(tx, checkpoint);
      });
      expect((await unsentPosts(store.db, 'C1')).map(({ key }) => key)).toEqual(own);
      expect(await dueReminders(store.db, Date.now() + 1000, 9)).toEqual([]);
    });

    test('runs are found by branch and by the run that they follow, whatever characters those have', async () => {
      const store = await fresh();
      await addRun(store, 'r1', { branch: 'a_%' });
      await addRun(store, 'r2', { branch: 'abc', followUpOf: 'r1' });
      await addRun(store, 'r3', { branch: 'a_%', repository: 'other' });
      expect(await runsOnBranch(store.db, { repository: 'shop', branch: 'a_%' })).toMatchObject([{ id: 'r1' }]);
      expect([await countFollowUps(store.db, 'C1', 'r1'), await countFollowUps(store.db, 'C1', 'r_')]).toEqual([1, 0]);
    });

    test('steering is numbered within its run', async () => {
      const store = await fresh();
      const add = (runId) =>
        store.transaction((tx) => addSteeringMessage(tx, runId, { by: member, at: 1, text: AWKWARD, files: [] }));
      expect([await add('r1'), await add('r2'), await add('r1')]).toEqual([1, 1, 2]);
      expect(await steeringOf(store.db, 'r1', 1)).toMatchObject([{ seq: 2, text: AWKWARD }]);
    });

    test('a damaged row is named when it is read', async () => {
      const store = await fresh();
      await addRun(store, 'r1');
      await store.db.updateTable('runs').set({ flow: '{"kind":"phases","proposals":[]}' }).execute();
      await expect(getRun(store.db, 'r1')).rejects.toThrow(/run r1 is damaged at flow\.current/);
    });

    test('the inbox gives each item once, in order', async () => {
      const store = await fresh();
      const taken = [];
      const put = (key: string) =>
        store.transaction((tx) => addInboxItem(tx, { key, lane: 'C1', payload: { kind: key } }));
      for (const key of ['z', 'a', 'z', 'm']) await put(key);
      for (let item = await nextInboxItem(store.db, 'C1'); item; item = await nextInboxItem(store.db, 'C1')) {
        const { key } = item;
        taken.push([item.payload.kind, await store.transaction((tx) => markProcessed(tx, key))]);
        await put(key);
      }
      expect(taken).toEqual(['z', 'a', 'm'].map((key) => [key, true]));
    });

    test('a post is unsent until its latest version is', async () => {
      const store = await fresh();
      const run = { id: 'r1', channel: 'C1' };
      await store.transaction(async (tx) => {
        await redrawCard(tx, run, 'urgent');
        for (const text of ['first', 'second'])
          await postOnce(tx, run, 'note', { kind: 'notice', event: asProse(text), notify: false });
      });
      const [card, note] = await unsentPosts(store.db, 'C1');
      await store.transaction((tx) => redrawCard(tx, run, 'progress'));
      await markPost(store.db, card, { ts: '1.1', sent: card.version });
      await markPost(store.db, note, { ts: '1.2', sent: note.version });
      expect(await unsentPosts(store.db, 'C1')).toMatchObject([{ key: 'card', version: 2, urgent: false }]);
      expect((await postAt(store.db, 'C1', '1.2')).content.event.text).toBe('first');
    });

    test('packs keep every byte, and are numbered without a gap when saved at once', async () => {
      const store = await fresh();
      await addRun(store, 'r1');
      const packs = packsOf(store, 'r1');
      const bytes = Uint8Array.from({ length: 256 }, (_, i) => i);
      expect((await Promise.all([bytes, bytes, bytes].map((pack) => packs.save(pack)))).sort()).toEqual([1, 2, 3]);
      expect(await packs.after(2)).toEqual([{ id: 3, pack: Buffer.from(bytes) }]);
    });

    test('spending adds up from many writers', async () => {
      const store = await fresh();
      expect(await spent(store.db, 'r1')).toMatchObject({ dayUsd: 0, runUsd: 0 });
      await addRun(store, 'r1');
      await store.transaction((tx) => insertDispatch(tx, dispatch));
      await Promise.all([1, 2, 3, 4].map(() => store.transaction((tx) => addSpending(tx, 0.125))));
      expect(await spent(store.db, 'r1')).toMatchObject({ dayUsd: 0.5, runUsd: 0.25 });
    });

    test('records, check results and preferences can be written twice', async () => {
      const store = await fresh();
      const records = ['b', 'a'].map((key) => ({ key, path: 'notes.md', text: AWKWARD }));
      for (const round of ['first', 'second']) {
        await store.transaction(async (tx) => {
          await addRecords(tx, 'r1', records);
          await saveCheckResult(tx, 'r1', 'tree', { ...passed, command: round });
          await setChannelRepository(tx, 'C1', round);
          await allowHostsAlways(tx, 'shop', ['example.com'], member.id);
        });
      }
      await markPushed(store.db, 'r1', records.slice(0, 1));
      expect(await recordsOf(store.db, 'r1')).toEqual(records.map((record, i) => ({ record, pushed: i === 0 })));
      expect(await findCheckResult(store.db, ['other', 'tree'])).toEqual({ ...passed, command: 'first' });
      expect(await channelRepository(store.db, 'C1')).toBe('second');
      expect(await alwaysAllowedHosts(store.db, 'shop')).toEqual(['example.com']);
    });

    test('records keep their order after one from a machine whose clock is ahead', async () => {
      const store = await fresh();
      const [older, newer] = ['older', 'newer'].map((key) => ({ key, path: 'state.json', text: key }));
      await store.transaction((tx) => addRecords(tx, 'r1', [older]));
      await sql`update records set created_at = created_at + 3600000`.execute(store.db);
      await store.transaction((tx) => addRecords(tx, 'r1', [newer]));
      expect((await recordsOf(store.db, 'r1')).map(({ record }) => record)).toEqual([older, newer]);
    });

    test('a database of a newer version is refused', async () => {
      const address = await create();
      const store = await open(address);
      await sql`insert into kysely_migration values ('999-later', '2999-01-01T00:00:00.000Z')`.execute(store.db);
      await store.close();
      await expect(open(address)).rejects.toThrow(/newer team-dispatch.*Upgrade/);
    });
  });

  describe('the queue', () => {
    async function working(concurrency: number) {
      const [store, jobs] = [await fresh(), heldJobs()];
      await store.queue.work('work', concurrency, jobs.handler);
      return { store, jobs };
    }

    test('a job is part of its transaction', async () => {
      const { store, jobs } = await working(4);
      const failing = store.transaction(async (tx) => {
        await addSpending(tx, 1);
        tx.enqueue('work', 'undone');
        throw new Error('no');
      });
      await expect(failing).rejects.toThrow('no');
      await send(store, 'work', 'kept');
      await until(() => expect(jobs.started).toEqual(['kept']));
      expect((await spent(store.db, '')).dayUsd).toBe(0);
    });

    test('jobs sent while one with their key runs become one, which runs afterwards', async () => {
      const { store, jobs } = await working(4);
      await send(store, 'work', 'a');
      await until(() => expect(jobs.started).toEqual(['a']));
      for (const key of ['a', 'a', 'a', 'b']) await send(store, 'work', key);
      await until(() => expect(jobs.started).toEqual(['a', 'b']));
      jobs.release('a');
      await until(() => expect(jobs.started).toEqual(['a', 'b', 'a']));
      jobs.release('a');
      await send(store, 'work', 'later', 300);
      await until(() => expect(jobs.started).toEqual(['a', 'b', 'a', 'later']));
    });

    test('no write goes unseen, however sends and runs interleave', async () => {
      const store = await fresh();
      let seen = 0;
      await store.queue.work('advance', 4, async () => {
        seen = (await spent(store.db, '')).dayUsd;
      });
      const write = () =>
        store.transaction(async (tx) => {
          await addSpending(tx, 1);
          tx.enqueue('advance', 'same');
        });
      for (let round = 1; round <= 20; round++) {
        await Promise.all([write(), write(), write()]);
        await until(() => expect(seen).toBe(round * 3));
      }
    });

    test('keeps to its concurrency, in the order of sending, and each kind has its own', async () => {
      const { store, jobs } = await working(2);
      const other = heldJobs();
      for (const key of 'abcd') await send(store, 'work', key);
      await send(store, 'deliver', 'a');
      await store.queue.work('deliver', 1, other.handler);
      await until(() => expect([[...jobs.started].sort(), other.started]).toEqual([['a', 'b'], ['a']]));
      jobs.release('b');
      await until(() => expect(jobs.started.slice(2)).toEqual(['c']));
      expect(jobs.mostAtOnce).toBe(2);
    });

    test('channels take turns for a slot, each in its own order, and the places say so', async () => {
      const { store, jobs } = await working(1);
      await send(store, 'work', 'first');
      await until(() => expect(jobs.started).toEqual(['first']));
      for (const id of ['a1', 'a2', 'a3', 'a4', 'b1', 'b2', 'c1']) {
        await store.transaction(async (tx) => {
          await insertRun(tx, runOf(id, { channel: id[0] }));
          await insertDispatch(tx, { ...dispatch, id, runId: id });
        });
      }
      const order = ['a1', 'a2', 'b1', 'c1', 'a3', 'b2', 'a4'];
      const placeOf = async (id) => (await queuePositions(store.db, id)).get(id);
      expect(await Promise.all(order.map(placeOf))).toEqual([1, 2, 3, 4, 5, 6, 7]);
      await claimDispatch(store.db, 'a1');
      await store.transaction((tx) => raiseEpochs(tx, 'b1'));
      expect(await Promise.all(order.map(placeOf))).toEqual([undefined, 1, undefined, 2, 3, 4, 5]);
      for (const id of order) {
        jobs.release();
        await until(() => expect(jobs.started.at(-1)).toBe(id));
      }
    });

    test('dispatches that join the queue side by side get a turn each', async () => {
      const store = await fresh();
      const ids = [...'abcdef'];
      await Promise.all(ids.map((id) => addRun(store, id)));
      await Promise.all(ids.map((id) => store.transaction((tx) => insertDispatch(tx, { ...dispatch, id, runId: id }))));
      const queue = await store.db.selectFrom('agent_queue').select('turn').orderBy('turn').execute();
      expect(queue.map(({ turn }) => turn)).toEqual([1, 2, 3, 4, 5, 6]);
    });

    test('a delayed job waits, neither holding back a duplicate nor lost to it', async () => {
      const store = await fresh();
      const started: string[] = [];
      await store.queue.work('work', 4, async (key) => void started.push(key));
      await send(store, 'work', 'tomorrow', 86_400_000);
      await send(store, 'work', 'a', 86_400_000);
      await send(store, 'work', 'a');
      await until(() => expect(started).toEqual(['a']));
      await store.transaction(async (tx) => {
        tx.enqueue('work', 'b', 2000);
        tx.enqueue('work', 'b');
      });
      await until(() => expect(started).toEqual(['a', 'b', 'b']));
    });

    test('a job that throws is run again', async () => {
      const store = await fresh();
      const handler = vi.fn().mockRejectedValueOnce(new Error('not yet'));
      await store.queue.work('work', 1, handler);
      await send(store, 'work', 'a');
      await until(() => expect(handler).toHaveBeenCalledTimes(2));
    });

    test('stopping aborts a job and waits for it, and the next start runs it again', async () => {
      const address = await create();
      const [store, jobs] = [await open(address), heldJobs()];
      await store.queue.work('advance', 1, async (key, signal) => {
        await jobs.handler(key, signal);
        await store.transaction((tx) => addSpending(tx, 1));
      });
      await addRun(store, 'r1');
      await until(() => expect(jobs.started).toEqual(['r1']));
      await store.close();

      const next = await open(address);
      expect((await spent(next.db, '')).dayUsd).toBe(1);
      await next.queue.work('advance', 1, jobs.handler);
      await requeueOutstanding(next);
      await until(() => expect(jobs.started).toEqual(['r1', 'r1']));
    });
  });
});
