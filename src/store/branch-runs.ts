import { getRun, type Run } from './runs.ts';
import type { Db } from './schema.ts';

/** The runs of every channel that work on this branch, oldest first. */
export async function runsOnBranch(
  db: Db,
  at: { repository: string; branch: string },
  onlyLive = false,
): Promise<Run[]> {
  // The pattern only narrows the search, so each character that is special in it may stand for any.
  const pattern = `%"branch":${JSON.stringify(at.branch).replace(/[\\%]/g, '_')}%`;
  const query = db.selectFrom('runs').select('id').where('origin', 'like', pattern).orderBy('created_at');
  const rows = await (onlyLive ? query.where('status', '=', 'live') : query).execute();
  const runs = await Promise.all(rows.map(({ id }) => getRun(db, id)));
  return runs.flatMap((run) =>
    run?.origin.repository === at.repository && run.origin.branch === at.branch ? run : [],
  );
}
