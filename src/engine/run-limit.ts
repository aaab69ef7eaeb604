// The limit on open runs.

import { countOf } from '../store/counts.ts';
import type { Tx } from '../store/store.ts';
import { Refusal } from './errors.ts';
import type { Services } from './services.ts';

type Limited = Pick<Services, 'store' | 'settings'>;

export async function checkRunLimit({ store, settings }: Limited, db = store.db): Promise<void> {
  const limit = settings.limits.openRuns;
  if ((await countOf(db, 'liveRuns')) >= limit) throw new Refusal({ kind: 'run-limit', limit });
}

/** For a transaction that makes a run live. Such transactions take turns, so call it before locking a run's row. */
export async function reserveRunSlot(services: Limited, tx: Tx): Promise<void> {
  await tx.lock('new run');
  await checkRunLimit(services, tx.db);
}
