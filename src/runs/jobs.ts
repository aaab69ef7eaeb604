import { advanceRun } from './advance.ts';
import type { Engine } from './engine.ts';
import { publishRecords } from './publish.ts';
import { workDispatch } from './work/work.ts';

/** A pass may wait on a long check, so there is room for far more of them than run at any moment. */
const PASSES = 64;
const PUSHES = 8;

export async function startJobs(engine: Engine): Promise<void> {
  const { queue } = engine.store;
  await queue.work('advance', PASSES, (id, signal) => advanceRun(engine, id, signal));
  await queue.work('work', engine.settings.limits.agents, (id, signal) => workDispatch(engine, id, signal));
  await queue.work('publish', PUSHES, (id, signal) => publishRecords(engine, id, signal));
}
