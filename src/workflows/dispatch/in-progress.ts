// The phases of a plan that open dispatches are working on, which progress.md cannot tell.

import { blocksWork } from '../../domain/checkpoint.ts';
import type { Warning } from '../../domain/event.ts';
import type { PhaseProposal } from '../../domain/flow.ts';
import { requesterOf } from '../../domain/run.ts';
import { checkpointsOf } from '../../store/checkpoints.ts';
import { runsOnBranch } from '../../store/runs.ts';
import type { Db } from '../../store/schema.ts';

type PlanOnBranch = { repository: string; branch: string; planPath: string };

/** `waiting`: for a person, or for an earlier phase of the same dispatch. */
export type InProgress = {
  phaseId: string;
  fingerprint?: string;
  state: 'running' | 'waiting';
  runId: string;
  requester: string;
};

export async function phasesInProgress(db: Db, plan: PlanOnBranch): Promise<InProgress[]> {
  const found: InProgress[] = [];
  for (const { id, origin, flow } of await runsOnBranch(db, plan, true)) {
    if (flow.kind !== 'phases' || origin.planPath !== plan.planPath) continue;
    const blocked = (await checkpointsOf(db, id)).some(
      ({ status, request }) => status === 'open' && blocksWork(request),
    );
    const ahead = flow.proposals.slice(flow.current).filter(({ drafts }) => !drafts);
    for (const [index, { spec, fingerprint }] of ahead.entries()) {
      const running = index === 0 && !blocked;
      const by = { runId: id, requester: requesterOf({ origin }).name };
      found.push({ phaseId: spec.phase_id, fingerprint, state: running ? 'running' : 'waiting', ...by });
    }
  }
  return found;
}

export const workOn = (all: InProgress[], phaseId: string, fingerprint: string | undefined) =>
  all.filter((other) => other.phaseId === phaseId && (!other.fingerprint || other.fingerprint === fingerprint));

/** The proposals, each with a warning for every other dispatch of its phase. */
export async function warnOfDuplicates(
  db: Db,
  plan: PlanOnBranch,
  proposals: PhaseProposal[],
): Promise<PhaseProposal[]> {
  const all = await phasesInProgress(db, plan);
  return proposals.map((proposal) => {
    const { spec, fingerprint, doubts } = proposal;
    const warnings = workOn(all, spec.phase_id, fingerprint).map(
      ({ runId: run, requester, state }): Warning => ({
        kind: 'phase-in-progress',
        phaseId: spec.phase_id,
        state,
        run,
        requester,
      }),
    );
    return { ...proposal, doubts: doubts && { ...doubts, warnings: [...warnings, ...doubts.warnings] } };
  });
}
