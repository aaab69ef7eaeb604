// Step 4 of a dispatch: the card that shows the phases' specs, and what comes of Edit, Reject or a draft.

import type { Choice, Decision } from '../../domain/checkpoint.ts';
import type { PhaseProposal, Phases } from '../../domain/flow.ts';
import type { Needs } from '../../engine/context.ts';
import { mayWarmWorkspace } from '../../engine/repository/clean-up.ts';
import { type Done, type StepResult, waiting } from '../../engine/result.ts';
import { checkCommands } from '../../plan/checks.ts';
import { workspaceName } from '../../steps/agent/workspace.ts';
import { leftOutWarnings } from '../../steps/branch/merge-account.ts';
import type { CheckContext } from '../../steps/checks/command.ts';
import { warmWorkspace } from '../../steps/checks/environment.ts';
import type { DispatchContext } from '../../steps/dispatch/dispatch.ts';
import { askToDispatch } from '../../steps/dispatch/gate.ts';
import { CONFLICT_ATTEMPTS, limitsFrom } from '../../steps/dispatch/specs.ts';
import type { Returned } from '../../steps/returns.ts';
import { drafted, specDraft } from './specs.ts';

/** Gets the workspace ready while the card waits. */
export async function askAboutPhases(ctx: CheckContext & DispatchContext, flow: Phases, phase: PhaseProposal) {
  const { origin, code } = ctx.run;
  const proposals = phase.drafts ? [phase] : flow.proposals.filter(({ drafts }) => !drafts);
  const agents = ['executor', ...(origin.request.autoApprove ? ['reviewer'] : [])];
  const specs = proposals.map(({ spec }) => spec);
  const limits =
    phase.drafts === 'spec' ? undefined : limitsFrom(agents, specs, { checks: [], attempts: CONFLICT_ATTEMPTS });
  const warnings = ctx.dispatches.size === 0 ? await leftOutWarnings(ctx, code.start) : [];
  const paths = code.start.conflicts;
  if (paths.length > 0)
    warnings.push({ kind: 'base-conflicts', base: origin.baseBranch, branch: origin.branch, paths });
  const asked = await askToDispatch(ctx, { proposals, limits, warnings });
  if (asked.kind === 'waiting' && (await mayWarmWorkspace(ctx, ctx.run))) {
    await warmWorkspace(ctx, workspaceName(phase.spec.phase_id));
  }
  return asked;
}

export function amend(ctx: DispatchContext, flow: Phases, phase: PhaseProposal, decision: Decision): Promise<Done> {
  if (decision.choice === 'reject' && phase.drafts !== 'spec') {
    const reason = { kind: 'rejected-by', by: decision.by.name, what: 'dispatch' } as const;
    return ctx.update({ state: { status: 'rejected', reason } });
  }
  const proposals = flow.proposals.toSpliced(flow.current, 1, ...amended(ctx, phase, decision));
  const keys = ctx.checkpoints.all.filter((one) => one.decision === decision).map(({ request }) => request.key);
  return ctx.update({ flow: { ...flow, proposals }, more: (tx) => ctx.checkpoints.release(tx, ...keys) });
}

/** What takes a phase's place. With the planner's draft turned down, the phase behind it is shown again. */
export function amended(ctx: Needs<'run' | 'settings'>, phase: PhaseProposal, choice: Choice): PhaseProposal[] {
  if (choice.choice === 'reject') return [];
  if (choice.choice !== 'edit') return [{ ...specDraft(ctx, phase), drafts: 'spec' }, phase];
  const { spec } = choice;
  const ownChecks = checkCommands(spec.done_when).filter(
    (command) => phase.ownChecks.includes(command) || !ctx.run.origin.checks.includes(command),
  );
  const doubts = phase.doubts && { ...phase.doubts, doneWhenInferred: false, vague: false };
  return [{ ...phase, spec, ownChecks, doubts }];
}

export async function adoptDraft(ctx: Needs<'run' | 'update'>, flow: Phases, draft: StepResult<Returned>) {
  if (draft.kind !== 'done') return draft;
  const current = flow.current + 1;
  const vague = flow.proposals[current];
  if (!vague) return waiting();
  const proposal = { ...vague, ...drafted(vague, draft.value.outcome.result.tasks ?? [], ctx.run.origin.checks) };
  return ctx.update({ flow: { ...flow, current, proposals: flow.proposals.with(current, proposal) } });
}
