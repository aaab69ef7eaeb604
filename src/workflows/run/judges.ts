// What a run's judges have said of the work as a whole.
import type { Assignment } from '../../domain/dispatch.ts';
import type { Warning } from '../../domain/event.ts';
import type { Pipeline } from '../../domain/flow.ts';
import type { Needs } from '../../engine/context.ts';
import { unproven } from '../../steps/checks/evidence.ts';
import { type Returned, returnsOf } from '../../steps/returns.ts';
import { criteriaOf } from './specs.ts';

type Context = Needs<'run' | 'dispatches'>;

/** Those of the latest round that have returned. The verifier comes first. */
export function judgesOf(ctx: Context, flow: Pipeline): Returned[] {
  return returnsOf(ctx).filter(({ dispatch }) => {
    const { role } = dispatch.assignment;
    return role.kind === 'judge' && role.round === flow.verify?.round;
  });
}

export const judgeResults = (ctx: Context, flow: Pipeline) => judgesOf(ctx, flow).map(({ outcome }) => outcome.result);

/** What that round has left unverified. Only a person may accept work with such gaps. */
export function gapsIn(ctx: Context, flow: Pipeline): Warning[] {
  const judges = judgesOf(ctx, flow);
  const missing = judges[0] ? unproven(criteriaOf(ctx, flow).criteria, judges[0].outcome.result) : [];
  const skipped = judges.filter(({ outcome }) => outcome.result.status !== 'complete');
  return [
    ...skipped.map(({ dispatch }): Warning => ({ kind: 'judge-skipped', agent: dispatch.assignment.agent })),
    ...missing.map((criterion): Warning => ({ kind: 'criterion-unproven', criterion })),
  ];
}

/** The latest title that the planner or the verifier has given to the whole. */
export function writtenTitle(ctx: Context): string | undefined {
  const seesWhole = ({ role, agent }: Assignment) =>
    (role.kind === 'planning' && agent === 'planner') || (role.kind === 'judge' && agent === 'verifier');
  const titled = returnsOf(ctx).findLast(
    ({ dispatch, outcome }) => seesWhole(dispatch.assignment) && outcome.result.title,
  );
  return titled?.outcome.result.title;
}
