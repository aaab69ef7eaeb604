// The phases of a plan that open dispatches have in hand, which progress.md cannot tell.
import { runsOnBranch } from '../../store/branch-runs.ts';
import { checkpointsOf } from '../../store/checkpoints.ts';
import type { PhaseProposal } from '../../store/runs.ts';
import type { Db } from '../../store/schema.ts';

type Plan = { repository: string; branch: string; planPath: string };

/** `waiting`: for a person, or for an earlier phase of the same dispatch. */
export type InProgress = {
  phaseId: string;
  fingerprint?: string;
  state: 'running' | 'waiting';
  runId: string;
  requester: string;
};

export async function phasesInProgress(db: Db, plan: Plan): Promise<InProgress[]> {
  const found: InProgress[] = [];
  for (const { id, origin, state } of await runsOnBranch(db, plan, true)) {
    if (state.flow.kind !== 'phases' || origin.planPath !== plan.planPath) continue;
    const asks = (await checkpointsOf(db, id)).filter(({ status }) => status === 'open').map(({ ask }) => ask.shown);
    const blocked = asks.some((shown) => shown.kind !== 'question' || shown.reply !== 'record');
    const ahead = state.flow.proposals.slice(state.flow.current).filter(({ drafts }) => !drafts);
    for (const [index, { spec, fingerprint }] of ahead.entries()) {
      const running = index === 0 && !blocked;
      const by = { runId: id, requester: origin.requester.name };
      found.push({ phaseId: spec.phase_id, fingerprint, state: running ? 'running' : 'waiting', ...by });
    }
  }
  return found;
}

export const workOn = (all: InProgress[], phaseId: string, fingerprint: string | undefined) =>
  all.filter((other) => other.phaseId === phaseId && (!other.fingerprint || other.fingerprint === fingerprint));

/** The proposals, each with a warning for every other dispatch of its phase. */
export async function warnOfDuplicates(db: Db, plan: Plan, proposals: PhaseProposal[]): Promise<PhaseProposal[]> {
  const all = await phasesInProgress(db, plan);
  return proposals.map((proposal) => {
    const { spec, fingerprint, doubts } = proposal;
    const warnings = workOn(all, spec.phase_id, fingerprint).map(
      ({ runId, requester, state }) =>
        `Phase ${spec.phase_id} is already ${state} in run ${runId}, which ${requester} dispatched. Both would change the same files. Reject this one, or cancel that run first.`,
    );
    return { ...proposal, doubts: doubts && { ...doubts, warnings: [...warnings, ...doubts.warnings] } };
  });
}
