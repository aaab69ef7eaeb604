import type { Dispatch } from '../../store/dispatches.ts';
import type { Pass } from '../pass.ts';
import { dispatch, type Returned } from './dispatch.ts';
import { completed } from './go-on.ts';
import { resolver } from './specs.ts';

/** The agent that resolves a merge conflict is named after the work that it belongs to. */
const isResolverOf = (id: string, other: string) =>
  other.startsWith(id) && /^(?:-conflict(?:-\d+)?)+$/.test(other.slice(id.length));

/** The dispatches that resolve conflicts of this phase's work. */
export function resolversOf(pass: Pass, phaseId: string): Dispatch[] {
  return [...pass.dispatches].flatMap(([id, other]) => (isResolverOf(phaseId, id) ? other : []));
}

/** Two resolutions of one file, made side by side, would only conflict with each other. */
function beingResolved(pass: Pass, files: string[]): boolean {
  return [...pass.dispatches.values()].some(
    ({ state, assignment }) => state.at === 'working' && assignment.conflicts.some((path) => files.includes(path)),
  );
}

/** Brings an agent's work into the run's head, with no checkout. A conflict goes to an agent with both sides. */
export async function merge(pass: Pass, returned: Returned): Promise<boolean> {
  const { assignment } = returned.dispatch;
  const { commit, n, changedFiles } = returned.outcome;
  const phaseId = assignment.spec.phase_id;
  const earlier = pass.run.state.merged[phaseId];
  if (earlier === commit) return true;

  const proposal = resolver(`${phaseId}-conflict${n > 1 ? `-${n}` : ''}`, assignment, []);
  let { head } = pass.run.state;
  if (pass.dispatches.has(proposal.spec.phase_id)) {
    const resolved = await completed(pass, await dispatch(pass, proposal));
    if (!resolved || !(await merge(pass, resolved))) return false;
    head = pass.run.state.head;
  } else if (changedFiles > 0 || earlier) {
    const { commit: from, conflicts } = await pass.repo.apply({
      from: earlier ?? assignment.base,
      to: commit,
      onto: head,
    });
    if (conflicts.length > 0) {
      if (beingResolved(pass, conflicts)) return false;
      // Work that already failed its checks is not held to them again just to be merged.
      const checks = returned.outcome.result.status === 'complete' ? assignment.checks : [];
      const attempt = proposal.spec.phase_id.split('-conflict').length - 1;
      await dispatch(pass, resolver(proposal.spec.phase_id, assignment, conflicts), async () => ({
        from,
        conflicts,
        checks,
        attempt,
      }));
      return false;
    }
    head = from;
  }
  await pass.update({ state: { head, merged: { ...pass.run.state.merged, [phaseId]: commit } } });
  return true;
}
