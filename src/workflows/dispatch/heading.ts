import type { PhaseProposal } from '../../domain/flow.ts';
import type { RunRequest } from '../../domain/request.ts';
import { asHeading } from '../../steps/titles.ts';

/** The heading of a dispatch or a follow-up, from its goals as they now are. */
export function phasesHeading(request: RunRequest, proposals: PhaseProposal[]): string {
  if (request.kind === 'draft-plan') return asHeading(`Draft a plan: ${request.goal}`);
  const specs = proposals.filter(({ drafts }) => !drafts).map(({ spec }) => spec);
  const [first] = specs;
  if (request.kind === 'follow-up') return asHeading(`Follow-up to ${request.of}: ${first?.goal}`);
  const ids = specs.map(({ phase_id }) => phase_id);
  return asHeading(ids.length > 1 ? `Phases ${ids.join(', ')}` : `Phase ${ids[0]}: ${first?.goal}`);
}
