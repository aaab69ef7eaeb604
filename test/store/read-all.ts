import { findCheckResult } from '../../src/store/check-results.ts';
import { checkpointsOf } from '../../src/store/checkpoints.ts';
import { dispatchesOf, readJournal } from '../../src/store/dispatches.ts';
import { getPost } from '../../src/store/posts.ts';
import { getFinding, pushesBy } from '../../src/store/pulls.ts';
import { recordsOf } from '../../src/store/records.ts';
import { getRun } from '../../src/store/runs.ts';
import { fileBlock, steeringOf } from '../../src/store/steering.ts';

/** Every stored value, read as the bot reads it. Throws if one does not fit its schema. */
export async function readAll(db) {
  const each = async (table, read) =>
    (await Promise.all((await db.selectFrom(table).selectAll().execute()).map(read))).flat();
  return {
    runs: await each('runs', ({ id }) => getRun(db, id)),
    dispatches: await each('runs', ({ id }) => dispatchesOf(db, id)),
    checkpoints: await each('runs', ({ id }) => checkpointsOf(db, id)),
    records: await each('runs', ({ id }) => recordsOf(db, id)),
    pushes: await each('runs', ({ id }) => pushesBy(db, 'run_id', id)),
    steering: await each('runs', ({ id }) => steeringOf(db, id)),
    journal: await each('dispatches', ({ id }) => readJournal(db, id, 0)),
    posts: await each('posts', ({ run_id, key }) => getPost(db, run_id, key)),
    findings: await each('findings', ({ id }) => getFinding(db, id)),
    attachments: await each('attachments', ({ run_id, id }) => fileBlock(db, run_id, id)),
    check_results: await each('check_results', ({ key }) => findCheckResult(db, [key])),
  };
}
