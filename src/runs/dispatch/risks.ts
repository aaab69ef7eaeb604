import { unique } from '../../plan/unique.ts';
import type { Pass } from '../pass.ts';
import { returns } from '../push/entries.ts';
import type { Returned } from './dispatch.ts';

/** Their risks are about the plan, and are in the handoffs for the agents that carry it out. */
const PLANNING_STEPS = ['explore', 'plan', 'prd'];

/** The risks that agents have named in the work to be pushed: a phase with its conflict resolutions, or a whole run. */
export function risksIn(pass: Pass, { outcome }: Returned): string[] {
  const { id, state } = pass.run;
  const own = outcome.result.phase_id;
  const belongs = (phaseId: string) =>
    state.flow.kind === 'pipeline'
      ? !PLANNING_STEPS.some((step) => phaseId.startsWith(`${id}-${step}`))
      : phaseId === own || phaseId.startsWith(`${own}-conflict`) || phaseId.startsWith(`${own}-moved`);
  const results = returns(pass).map((returned) => returned.outcome.result);
  return unique(results.flatMap(({ phase_id, risks }) => (belongs(phase_id) ? risks : [])));
}
