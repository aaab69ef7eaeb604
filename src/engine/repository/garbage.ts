// Every change of an agent is stored as a snapshot. Those that later ones have replaced are dropped here.

import { packBytes, referencedCommits, replacePacks, runsWithPacksOver } from '../../store/packs.ts';
import { getRun } from '../../store/runs.ts';
import type { Repository } from '../../workspace/repository.ts';
import { MIN_GARBAGE_BYTES } from '../../workspace/snapshots/packs.ts';
import type { Services } from '../services.ts';
import { withRepository } from './run-folder.ts';

const warn = ({ log }: Pick<Services, 'log'>, err: unknown, run?: string) =>
  log.warn({ err, run }, 'Old snapshots could not be removed from the database');

/** Never fails: the run works as well without it. */
export async function collectGarbage(
  services: Pick<Services, 'store' | 'log'>,
  runId: string,
  repo: Repository,
): Promise<void> {
  const { store } = services;
  try {
    const storedBytes = await packBytes(store.db, runId);
    if (storedBytes < MIN_GARBAGE_BYTES) return;
    await repo.compact({
      storedBytes,
      roots: () => referencedCommits(store.db, runId),
      replace: (last, pack) => replacePacks(store, runId, last, pack),
    });
  } catch (err) {
    warn(services, err, runId);
  }
}

/** For a start, as no job may ever come to a run that waits or has ended. Never fails. */
export async function collectIdleGarbage(services: Services, signal: AbortSignal): Promise<void> {
  const { db } = services.store;
  try {
    for (const id of await runsWithPacksOver(db, MIN_GARBAGE_BYTES)) {
      const run = signal.aborted ? undefined : await getRun(db, id);
      if (!run) continue;
      await withRepository(services, run, async (repo, drop) => {
        await collectGarbage(services, id, repo);
        if (run.state.status !== 'live') drop();
      }).catch((err: unknown) => warn(services, err, id));
    }
  } catch (err) {
    warn(services, err);
  }
}
