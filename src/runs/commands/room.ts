// The limit on open runs.
import { countOf } from '../../store/counts.ts';
import type { Tx } from '../../store/store.ts';
import type { Engine } from '../engine.ts';
import { Refusal } from '../errors.ts';

export async function checkRoom({ store, settings }: Engine, db = store.db): Promise<void> {
  const { openRuns } = settings.limits;
  if ((await countOf(db, 'liveRuns')) < openRuns) return;
  const open = openRuns === 1 ? '1 run is' : `${openRuns} runs are`;
  throw new Refusal(`${open} open, which is the limit. Finish or cancel some first.`);
}

/** For a transaction that makes a run live. Such transactions take turns, so call it before locking a run's row. */
export async function takeRoom(engine: Engine, tx: Tx): Promise<void> {
  await tx.lock('new run');
  await checkRoom(engine, tx.db);
}
