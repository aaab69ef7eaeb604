import type { Needs } from '../../engine/context.ts';
import { type StepResult, waiting } from '../../engine/result.ts';
import type { Returned } from '../returns.ts';
import { type DispatchContext, dispatchAgent } from './dispatch.ts';
import { requireComplete } from './resume.ts';
import { resolverSpec } from './specs.ts';

/** Two resolutions of one file, made side by side, would only conflict with each other. */
function beingResolved({ dispatches }: Needs<'dispatches'>, files: string[]): boolean {
  return [...dispatches.values()].some(
    ({ state, assignment }) => state.status === 'working' && assignment.conflicts.some((path) => files.includes(path)),
  );
}

/** Brings an agent's work into the run's head, with no checkout. A conflict goes to an agent with both sides. */
export async function mergeWork(ctx: DispatchContext, step: StepResult<Returned>): Promise<StepResult<Returned>> {
  if (step.kind !== 'done') return step;
  const { assignment } = step.value.dispatch;
  const { commit, n, changedFiles, result } = step.value.outcome;
  const of = assignment.spec.phase_id;
  const earlier = ctx.run.code.merged[of];
  if (earlier === commit) return step;

  const resolverId = `${of}-conflict${n > 1 ? `-${n}` : ''}`;
  let { head } = ctx.run.code;
  if (ctx.dispatches.has(resolverId)) {
    const resolved = await requireComplete(ctx, await dispatchAgent(ctx, resolverSpec(resolverId, assignment, [])));
    const merged = await mergeWork(ctx, resolved);
    if (merged.kind !== 'done') return merged;
    head = ctx.run.code.head;
  } else if (changedFiles > 0 || earlier) {
    const { commit: from, conflicts } = await ctx.repo.apply({
      from: earlier ?? assignment.base,
      to: commit,
      onto: head,
    });
    if (conflicts.length > 0) {
      if (beingResolved(ctx, conflicts)) return waiting();
      // Work that already failed its checks is not held to them again just to be merged.
      const checks = result.status === 'complete' ? assignment.checks : [];
      const attempt = (assignment.role.kind === 'resolver' ? assignment.role.attempt : 0) + 1;
      const role = { kind: 'resolver' as const, of, attempt };
      return dispatchAgent(ctx, resolverSpec(resolverId, assignment, conflicts), { role, from, conflicts, checks });
    }
    head = from;
  }
  await ctx.update({ code: { head, merged: { ...ctx.run.code.merged, [of]: commit } } });
  return step;
}
