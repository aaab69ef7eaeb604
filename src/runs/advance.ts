import { Superseded } from '../store/epochs.ts';
import { deleteWork } from '../store/packs.ts';
import { claimRun, getRun, restRun } from '../store/runs.ts';
import { advancePhases } from './dispatch/phases.ts';
import { tendDispatches } from './dispatch/tend.ts';
import type { Engine } from './engine.ts';
import { askAbout, Hold } from './job.ts';
import { syncOrigin } from './origin.ts';
import { Pass } from './pass.ts';
import { collectGarbage } from './repository/garbage.ts';
import { removeRunFolder, withRepository } from './repository/run-folder.ts';
import { advancePipeline } from './stages/pipeline.ts';

/** Moves a run on as far as it goes without an agent or a person. */
export async function advanceRun(engine: Engine, id: string, stopping: AbortSignal): Promise<void> {
  const claim = await claimRun(engine.store.db, id);
  if (!claim) return;
  await engine.watch({ table: 'runs', id, epoch: claim.run.epoch }, stopping, async (signal) => {
    const pass = new Pass(engine, claim.run, signal);
    try {
      if (pass.run.status === 'discarded') await deleteWork(engine.store.db, id);
      else await withRepository(engine, pass.run, (repo) => steps(Object.assign(pass, { repo })));
    } catch (error) {
      if (signal.aborted || error instanceof Superseded) throw error;
      await stall(pass, error);
    }
    await restRun(engine.store.db, id, claim.due);
    if (pass.run.status !== 'live') await removeRunFolder(engine, id);
  });
}

async function steps(pass: Pass): Promise<void> {
  let moved = true;
  while (moved) {
    const { state, status } = pass.run;
    // A cancel that met this very pass's push is only in the database.
    const cancelWanted = (await getRun(pass.engine.store.db, pass.run.id))?.cancelWanted;
    if (cancelWanted && !state.pushing && status === 'live') await pass.stop(cancelWanted.reason, cancelWanted.discard);
    await pass.load();
    // The rows may name commits that another machine has made since this pass began.
    await pass.repo.catchUp();
    await tendDispatches(pass);
    await syncOrigin(pass);
    const { flow } = pass.run.state;
    moved = Boolean(await (flow.kind === 'phases' ? advancePhases(pass, flow) : advancePipeline(pass, flow)));
  }
  await pass.show(undefined);
  await pass.voidUnasked();
  await collectGarbage(pass.engine, pass.run.id, pass.repo);
}

/** Asks people about what stopped the pass. Their click, like any other event, has it tried again. */
async function stall(pass: Pass, error: unknown): Promise<void> {
  const ask = askAbout(pass.engine, pass.run, error);
  const { about } = pass;
  if (!(error instanceof Hold)) await pass.load();
  await pass.update({
    state: { activity: undefined, pushing: undefined },
    more: async (tx) => {
      if (pass.run.cancelWanted) tx.enqueue('advance', pass.run.id);
      if (!pass.find(ask.key)?.decision) return;
      // A Retry that did not help is asked again. Any other decision has only just come in.
      if (ask.shown.kind === 'trouble') await pass.release(tx, ask.key);
    },
  });
  await pass.ask(ask.key, () => ({ about, ...ask }));
  if (error instanceof Hold) await pass.voidUnasked();
}
