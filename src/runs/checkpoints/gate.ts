// `before_subagent_dispatch`. No agent starts except through `start` in dispatch.ts, which comes here first.
import { outsideLimits } from '../../pipeline/limits.ts';
import type { Decision, Shown } from '../../store/checkpoints.ts';
import type { Proposal } from '../../store/work.ts';
import { hashOf } from '../hash.ts';
import { approves } from '../job.ts';
import type { Pass } from '../pass.ts';
import { hostsToApprove, SPEC_KEY } from './network.ts';

type Card = Omit<Extract<Shown, { kind: 'spec' }>, 'kind' | 'hosts'>;

const identity = ({ agent, spec }: Proposal) => hashOf(agent, spec);

/** An approval that also remembers the hosts is given as a plain approval. */
export async function askToDispatch(pass: Pass, card: Card): Promise<Decision | undefined> {
  const decision = await pass.ask(SPEC_KEY + hashOf(card.proposals.map(identity)), async () => {
    const hosts = await hostsToApprove(pass);
    const shown = { kind: 'spec' as const, ...card, ...(hosts.length > 0 && { hosts }) };
    return { name: 'before_subagent_dispatch', about: undefined, shown };
  });
  return decision?.choice === 'always' ? { ...decision, choice: 'approve' } : decision;
}

/** True once a person has approved this very spec, or limits that cover it. A rejection cancels the run. */
export async function passesGate(pass: Pass, proposal: Proposal, attempt: number): Promise<boolean> {
  const approved = pass.checkpoints.flatMap(({ ask: { shown }, decision }) =>
    shown.kind === 'spec' && decision && approves(decision) ? [shown] : [],
  );
  const { phase_id } = proposal.spec;
  const shown = approved.flatMap((card) => card.proposals).filter(({ spec }) => spec.phase_id === phase_id);
  if (shown.some((other) => identity(other) === identity(proposal))) return true;
  const objections = approved.flatMap(({ limits }) =>
    limits ? [outsideLimits({ ...proposal, attempt }, limits)] : [],
  );
  if (objections.includes(undefined)) return true;

  const warnings = [`This is outside what was approved. ${objections.at(-1) ?? ''}`.trim()];
  const decision = await askToDispatch(pass, { proposals: [{ ...proposal, doubts: undefined }], warnings });
  if (decision?.choice === 'reject') await pass.stop(`${decision.by.name} rejected the dispatch of ${phase_id}`);
  return false;
}
