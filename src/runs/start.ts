import { advanceRun } from './advance.ts';
import type { Engine } from './engine.ts';
import { type LinkTo, openPulls } from './pulls/open.ts';
import { watchPull } from './pulls/watch.ts';
import { publishRecords } from './push/publish.ts';
import { bindRuns } from './repository/identity.ts';
import { workDispatch } from './work/work.ts';

/** A pass may wait on a long check, so there is room for far more of them than run at any moment. */
const PASSES = 64;
const PUSHES = 8;
const HOST_CALLS = 4;

export async function startJobs(engine: Engine): Promise<void> {
  const { queue } = engine.store;
  await bindRuns(engine);
  await queue.work('advance', PASSES, (id, signal) => advanceRun(engine, id, signal));
  await queue.work('work', engine.settings.limits.agents, (id, signal) => workDispatch(engine, id, signal));
  await queue.work('publish', PUSHES, (id, signal) => publishRecords(engine, id, signal));
}

/** Apart from the others, as a pull request links to its thread, whose address only the chat knows. */
export async function startPullJobs(engine: Engine, linkTo: LinkTo): Promise<void> {
  const { queue } = engine.store;
  await queue.work('pull', HOST_CALLS, (key, signal) => openPulls(engine, linkTo, key, signal));
  await queue.work('watch', HOST_CALLS, (key, signal) => watchPull(engine, key, signal));
}
