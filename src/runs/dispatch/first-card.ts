// Step 4 of a dispatch: the card that shows the phases' specs, and what comes of Edit, Reject or a draft.
import { checkCommands } from '../../plan/checks.ts';
import type { Decision } from '../../store/checkpoints.ts';
import type { PhaseProposal, Phases } from '../../store/runs.ts';
import { leftOutWarnings } from '../checkpoints/branch-account.ts';
import { askToDispatch } from '../checkpoints/gate.ts';
import { warmWorkspace } from '../checks/environment.ts';
import type { Pass } from '../pass.ts';
import { mayPrepare } from '../repository/clean-up.ts';
import { workspaceName } from '../work/agent-workspace.ts';
import type { Returned } from './dispatch.ts';
import { CONFLICT_ATTEMPTS, drafted, limitsFrom, specDraft } from './specs.ts';

export async function askAboutPhases(pass: Pass, flow: Phases, phase: PhaseProposal): Promise<Decision | undefined> {
  const { origin, state } = pass.run;
  const proposals = phase.drafts ? [phase] : flow.proposals.filter(({ drafts }) => !drafts);
  const agents = ['executor', ...(origin.request.autoApprove ? ['reviewer'] : [])];
  const specs = proposals.map(({ spec }) => spec);
  const limits =
    phase.drafts === 'spec' ? undefined : limitsFrom(agents, specs, { checks: [], attempts: CONFLICT_ATTEMPTS });
  const { conflicts } = state.start;
  const clash = `${origin.baseBranch} conflicts with ${origin.branch} in ${conflicts.join(', ')}. The agent will resolve that first.`;
  const leftOut = pass.dispatches.size === 0 ? await leftOutWarnings(pass, state.start) : [];
  return askToDispatch(pass, { proposals, limits, warnings: [...leftOut, ...(conflicts.length > 0 ? [clash] : [])] });
}

/** Gets the workspace ready while the card waits. */
export async function prepareWorkspace(pass: Pass, phase: PhaseProposal): Promise<false> {
  if (await mayPrepare(pass.engine, pass.run)) await warmWorkspace(pass, workspaceName(phase.spec.phase_id));
  return false;
}

export async function amend(pass: Pass, flow: Phases, phase: PhaseProposal, decision: Decision): Promise<boolean> {
  if (decision.choice === 'reject' && phase.drafts !== 'spec') {
    await pass.update({ status: 'rejected', state: { reason: `Rejected by ${decision.by.name}` } });
    return true;
  }
  const proposals = flow.proposals.toSpliced(flow.current, 1, ...amended(pass, phase, decision));
  const decided = pass.checkpoints.filter(({ decision: other }) => other === decision).map(({ ask }) => ask.key);
  await pass.update({ state: { flow: { ...flow, proposals } }, more: (tx) => pass.release(tx, ...decided) });
  return true;
}

/** What takes a phase's place. With the planner's draft turned down, the phase behind it is shown again. */
function amended(pass: Pass, phase: PhaseProposal, decision: Decision): PhaseProposal[] {
  if (decision.choice === 'reject') return [];
  if (decision.choice !== 'edit') return [{ ...specDraft(pass.engine, phase), drafts: 'spec' }, phase];
  const { spec } = decision;
  const ownChecks = checkCommands(spec.done_when).filter(
    (command) => phase.ownChecks.includes(command) || !pass.run.origin.checks.includes(command),
  );
  const doubts = phase.doubts && { ...phase.doubts, doneWhenInferred: false, vague: false };
  return [{ ...phase, spec, ownChecks, doubts }];
}

export async function takeDraft(pass: Pass, flow: Phases, draft: Returned | undefined): Promise<boolean> {
  const current = flow.current + 1;
  const vague = flow.proposals[current];
  if (!draft || !vague) return false;
  const proposal = { ...vague, ...drafted(vague, draft.outcome.result.tasks ?? [], pass.run.origin.checks) };
  await pass.update({ state: { flow: { ...flow, current, proposals: flow.proposals.with(current, proposal) } } });
  return true;
}
