// Reading what a run's agents have returned.
import type { Dispatch } from '../domain/dispatch.ts';
import type { Outcome } from '../domain/outcome.ts';
import type { Needs } from '../engine/context.ts';
import { unique } from '../plan/unique.ts';

export type Returned = { dispatch: Dispatch; outcome: Outcome };

type Dispatches = Needs<'dispatches'>;

const asReturned = (dispatch: Dispatch | undefined): Returned | undefined =>
  dispatch?.state.status === 'returned' ? { dispatch, outcome: dispatch.state.outcome } : undefined;

export const returnOf = ({ dispatches }: Dispatches, phaseId: string) => asReturned(dispatches.get(phaseId));

/** The returns that get an entry in progress.md. A review in a person's place is part of the entry that it decides. */
export const returnsOf = ({ dispatches }: Dispatches): Returned[] =>
  [...dispatches.values()].flatMap((one) => (one.assignment.role.kind !== 'review' && asReturned(one)) || []);

/** In the order in which they came, which for parallel agents is not the order in which those started. */
export const returnsInOrder = (ctx: Dispatches) => returnsOf(ctx).sort((a, b) => a.outcome.at - b.outcome.at);

/** The dispatches that resolve conflicts of this phase's work, or of those resolutions. */
export function resolversOf(ctx: Dispatches, phaseId: string): Dispatch[] {
  return [...ctx.dispatches].flatMap(([id, other]) => {
    const { role } = other.assignment;
    return 'attempt' in role && role.of === phaseId ? [other, ...resolversOf(ctx, id)] : [];
  });
}

export const risksIn = (returns: Returned[]): string[] =>
  unique(returns.flatMap(({ outcome }) => outcome.result.risks));
