import { join } from 'node:path';
import Database from 'better-sqlite3';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { checkpointKey } from '../../src/domain/checkpoint-key.ts';
import { asProse } from '../../src/domain/event.ts';
import { migrations } from '../../src/store/migrations.ts';
import { countFollowUps, runsOnBranch } from '../../src/store/runs.ts';
import { type Postgres, query, startPostgres } from '../support/postgres.ts';
import { createAtVersion, FIXTURES, fixtureRows, insertRows, restoreFixture } from '../upgrade/restore.ts';
import { newFolder, open } from './databases.ts';
import { readAll } from './read-all.ts';
import { dispatchOf, member, passed, pushOf, runOf, spec } from './rows.ts';

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres.stop());

const json = JSON.stringify;

/** Rows as schema 001-first has them. */
const old = {
  run(id, { status = 'live', origin = {}, state = {}, cancel = undefined } = {}) {
    const {
      origin: { source: _, ...usual },
      code,
      flow,
    } = runOf(id);
    return {
      ...{ id, channel: 'C1', requester_id: member.id, status, epoch: 0, due: 0, pack_count: 0 },
      ...{ created_at: 1, updated_at: 1, cancel_wanted: json(cancel) ?? null },
      origin: json({ ...usual, requester: member, ...origin }),
      state: json({ flow, ...code, resumedAt: 0, ...state }),
    };
  },
  dispatch(phaseId, { goal = 'Add', reviews = undefined, meter = {} } = {}) {
    const { assignment, progress } = dispatchOf(phaseId);
    return {
      ...{ id: `r1:${phaseId}`, run_id: 'r1', step: 'working', epoch: 0, usd: 0, created_at: 1 },
      assignment: json({ ...assignment, role: undefined, spec: { ...spec, phase_id: phaseId, goal }, reviews }),
      state: json({ at: 'working' }),
      meter: json({ ...progress, ...meter }),
    };
  },
  checkpoint: (key, shown, status = 'open') => ({
    ...{ id: key, run_id: 'r1', key, status, hash: 'hash', created_at: 1 },
    ask: json({ key, name: 'name', shown }),
  }),
};

test('every schema version has a fixture, which `npm run fixture` makes', () => {
  expect(FIXTURES).toEqual(expect.arrayContaining(Object.keys(migrations)));
});

describe.each([
  ['SQLite', async () => join(newFolder(), 'team.sqlite')],
  ['PostgreSQL', () => postgres.createDatabase()],
])('%s', (_, create) => {
  async function upgraded(rows) {
    const address = await create();
    await createAtVersion(address, '001-first', insertRows({ runs: [old.run('r1')], ...rows }));
    const { db } = await open(address);
    return { db, ...(await readAll(db)) };
  }

  test.each(FIXTURES)('%s opens whole, with its approvals and conversations unchanged', async (fixture) => {
    const address = await create();
    await restoreFixture(address, fixture);
    const [before, after] = [fixtureRows(fixture), await readAll((await open(address)).db)];
    for (const table of ['runs', 'dispatches', 'checkpoints', 'posts', 'records']) {
      expect(after[table], table).toHaveLength(before[table].length);
    }
    expect(after.journal.map((entry) => json(entry)).sort()).toEqual(before.journal.map(({ entry }) => entry).sort());
    for (const { id, current, hash, decision, request } of after.checkpoints) {
      const now = { key: current ? request.key : null, hash, decision: json(decision) ?? null };
      expect(before.checkpoints.find((row) => row.id === id)).toMatchObject(now);
      const { payload, key } = request;
      if (payload.kind === 'spec') expect(checkpointKey.spec(payload.proposals)).toBe(key);
      if (payload.kind === 'commit')
        expect(checkpointKey.commit(payload.start, payload.tree, payload.checks)).toBe(key);
    }
  });

  test("a run's flags become its state, and what is searched for becomes columns", async () => {
    const followUp = { kind: 'follow-up', of: 'r1', goal: 'More', doneWhen: [], notes: [], autoApprove: false };
    const conflict = { phaseId: '1-moved-2', files: ['a'], checks: [passed] };
    const pushing = { pushing: true, activity: { text: 'Pushing', since: 5 }, conflict, resumedAt: 7 };
    const { db, runs } = await upgraded({
      runs: [
        old.run('r1', { state: pushing, cancel: { reason: 'Cancelled by member', discard: true } }),
        old.run('r2', { status: 'failed', state: { reason: 'Broken', pushed: { commit: 'b' } } }),
        old.run('r3', { status: 'complete', origin: { request: followUp, progressPath: '.planning/r1/progress.md' } }),
        old.run('r4', { status: 'cancelled', origin: { request: followUp, branch: 'other' }, state: { reason: 'No' } }),
      ],
    });
    const [live, failed, ofRun, ofPlan] = runs.sort((a, b) => a.id.localeCompare(b.id));
    expect(runs.map(({ state }) => state)).toEqual([
      { status: 'live', pushing: true, activity: { event: asProse('Pushing'), since: 5 } },
      { status: 'failed', reason: asProse('Broken') },
      { status: 'complete' },
      { status: 'cancelled', reason: asProse('No') },
    ]);
    expect(live).toMatchObject({
      origin: { source: { kind: 'person', person: member } },
      code: { conflict: { ...conflict, attempt: 2 } },
      pendingCancel: { reason: asProse('Cancelled by member'), discard: true },
      resumedAt: 7,
    });
    expect([ofRun.origin.recordsOwner, ofPlan.origin.recordsOwner]).toEqual(['r1', undefined]);
    expect(await countFollowUps(db, 'C1', 'r1')).toBe(2);
    expect(await runsOnBranch(db, { repository: 'shop', branch: 'other' })).toEqual([ofPlan]);
    expect(await db.selectFrom('runs').select('id').where('pushed', '=', 1).execute()).toEqual([{ id: failed.id }]);
  });

  test("a dispatch's role is read from its id, unless a person only named a phase so", async () => {
    const resolves = { goal: 'Resolve the merge conflict with other work, keeping both sides: Add' };
    const cases = [
      ['r1-plan', {}, { kind: 'planning' }],
      ['r1-prd-2', {}, { kind: 'planning' }],
      ['r1-verify-12-security', {}, { kind: 'judge', round: 12 }],
      ['r1-task-plan', {}, { kind: 'work' }],
      ['r1-task-merge-conflict', {}, { kind: 'work' }],
      ['1-conflict-3', resolves, { kind: 'resolver', of: '1', attempt: 1 }],
      ['1-conflict-conflict', resolves, { kind: 'resolver', of: '1-conflict', attempt: 2 }],
      ['r1-moved-2', resolves, { kind: 'rebase', of: 'r1', attempt: 2 }],
      ['1-review-2', { reviews: 'commit:a:1' }, { kind: 'review', of: '1', subject: 'commit:a:1' }],
    ];
    const { dispatches } = await upgraded({
      dispatches: cases.map(([id, more]) => old.dispatch(id, { ...more, meter: { heard: 3 } })),
    });
    expect(Object.fromEntries(dispatches.map(({ assignment }) => [assignment.spec.phase_id, assignment.role]))).toEqual(
      Object.fromEntries(cases.map(([id, , role]) => [id, role])),
    );
    expect(dispatches[0].progress.steeringSeq).toBe(3);
  });

  test('what a key said becomes a field, and every page of a long table is migrated', async () => {
    const question = { kind: 'question', reply: 'record', label: 'Q1', situation: 'Done', questions: [], offers: [] };
    const { db, checkpoints, posts, pushes } = await upgraded({
      checkpoints: [
        old.checkpoint('question:r1-ab-1 record', question),
        old.checkpoint('trouble:git', { kind: 'trouble', cause: 'git', reason: 'Away' }, 'void'),
        old.checkpoint('waiver:aa:bb', { kind: 'waiver', command: 'false', output: '', startOutput: '' }),
      ],
      posts: Array.from({ length: 250 }, (_, i) => ({
        ...{ run_id: `r${i % 3}`, key: `note:${i}`, channel: 'C1', wanted: 1, sent: 1, urgent: 1, created_at: i },
        content: json({ kind: 'notice', text: 'Noted', notify: false }),
      })),
      pushes: [
        {
          ...{ run_id: 'r1', commit_id: 'b', created_at: 1, told: json(pushOf('r1').summary) },
          link: json({ ...pushOf('r1').link, problem: 'Refused' }),
        },
      ],
      inbox: ['click:1', 'reply:1'].map((key) => ({ key, lane: 'C1', received_at: 1 })),
    });
    expect(checkpoints.sort((a, b) => a.id.localeCompare(b.id))).toMatchObject([
      { request: { payload: { entryKey: 'r1-ab-1', situation: asProse('Done') } } },
      { status: 'outdated', request: { payload: { kind: 'failure', reason: asProse('Away') } } },
      { request: { payload: { scope: 'aa' } } },
    ]);
    const where = (table, column, value) => db.selectFrom(table).select('key').where(column, '=', value).execute();
    expect(await where('checkpoints', 'blocking', 0)).toEqual([{ key: 'question:r1-ab-1 record' }]);
    expect(await where('inbox', 'kind', 'reply')).toEqual([{ key: 'reply:1' }]);
    expect(posts.map(({ content }) => content)).toEqual(
      Array(250).fill({ kind: 'notice', event: asProse('Noted'), notify: false }),
    );
    expect(pushes).toMatchObject([{ link: { problem: asProse('Refused') } }]);
  });

  test('a migration that stops halfway changes nothing', async () => {
    const address = await create();
    const run = old.run('r1');
    await createAtVersion(
      address,
      '001-first',
      insertRows({ runs: [run], dispatches: [{ ...old.dispatch('1'), state: '{' }] }),
    );
    await expect(open(address)).rejects.toThrow(/dispatches.*r1:1/);
    const sqlite = address.startsWith('postgres:') ? undefined : new Database(address);
    expect(sqlite?.prepare('select * from runs').all() ?? (await query(address, 'select * from runs'))).toEqual([run]);
    sqlite?.close();
  });
});
