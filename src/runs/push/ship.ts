// From merged work to the remote: checks, `before_commit`, and the push of exactly what was approved.

import { markPushed, type RunRecord } from '../../store/records.ts';
import type { RunState } from '../../store/runs.ts';
import type { CheckResult } from '../../store/work.ts';
import { type Checks, describeCheck, holds, runChecks } from '../checks/checks.ts';
import { dispatch } from '../dispatch/dispatch.ts';
import { completed } from '../dispatch/go-on.ts';
import { merge } from '../dispatch/merge.ts';
import { checksNote, review, type Submission, type Verdict } from '../dispatch/review.ts';
import { resolver } from '../dispatch/specs.ts';
import type { Pass, Update } from '../pass.ts';
import { notePush } from '../pulls/note-push.ts';
import { followBase } from '../repository/base-branch.ts';
import { recordFolders } from '../repository/starting-point.ts';
import { reportBlocked, verdictOnBlocked } from './blocked.ts';
import { commitMessage, withoutSkips } from './commit-message.ts';
import { withoutCredentials } from './credentials.ts';
import { approval, unrecordedEntries } from './entries.ts';
import { Moved, outstanding, pushing, recordMessage } from './publish.ts';
import { editsFor } from './records.ts';
import { recordsOwner } from './run-records.ts';

export type Shipment = Submission & {
  checks: Checks;
  /** What becomes of the run once the work is out. A dispatch's records go in the same push, so equal input must give equal ones. */
  ending(at: number): Update;
};

/** `moved`: the run's state has changed, so look again. */
type Shipped = 'moved' | { rejected: Verdict } | undefined;

export async function ship(pass: Pass, work: Shipment): Promise<Shipped> {
  pass.about = work.about;
  const { conflict } = pass.run.state;
  if (conflict) return resolve(pass, work, conflict);
  const rejected = await verdictOnBlocked(pass, work);
  if (rejected !== null) return rejected && { rejected };
  try {
    return await reviewAndPush(pass, work);
  } catch (error) {
    await reportBlocked(pass, work, error);
    return 'moved';
  }
}

async function reviewAndPush(pass: Pass, work: Shipment): Promise<Shipped> {
  const checks = await runChecks(pass, pass.run.state.head, work.checks);
  const verdict = await review(pass, work, checks);
  if (verdict === undefined) return undefined;
  if (verdict && !verdict.approved) return { rejected: verdict };

  const { records = [], ...ending } = work.ending(verdict?.at ?? work.returned.outcome.at);
  const approved = await approval(pass, work.returned, verdict?.parts ?? []);
  const withCode = [...unrecordedEntries(pass), ...approved, ...records];
  if (!verdict?.key.startsWith('commit:')) {
    await pass.update({ ...ending, records: withCode });
    return 'moved';
  }

  await pushing(pass.run, pass.run.origin.branch, pass.signal, () => followBase(pass));
  await pass.show(`Pushing to ${pass.run.origin.branch}`);
  const pushed = await push(pass, work, verdict, checks, withCode);
  if (!pushed) return 'moved';
  await pass.update({
    ...ending,
    state: { ...ending.state, pushed: { commit: pushed.commit }, pushing: undefined, activity: undefined },
    records: withCode,
    more: async (tx) => {
      await markPushed(tx.db, pass.run.id, pushed.records);
      await notePush(tx, pass, { commit: pushed.commit, work, verdict, checks });
    },
  });
  return 'moved';
}

/** Undefined when the branch has moved in a way that needs an agent. */
async function push(pass: Pass, work: Shipment, verdict: Verdict, approved: CheckResult[], withCode: RunRecord[]) {
  const { engine, run, repo, signal } = pass;
  const { branch, requester } = run.origin;
  const { start, head } = run.state;
  const trailers: [string, string][] = [
    ['Requested-by', `${withoutSkips(requester.name)} (${requester.id})`],
    ['Approved-by', `${withoutSkips(verdict.by.name)} (${verdict.by.id})`],
  ];
  const key = `${run.id}/${work.about.spec.phase_id}/${verdict.key.slice(-12)}`;
  const code = { head, message: await withoutCredentials(commitMessage(pass, work)), trailers, key };
  // A run's records have their own branch. Version 0.1 put them on this one, from which the push removes them.
  const owner = recordsOwner(run);
  const foreign = owner ? recordFolders(owner) : [];
  const checked = new Set<string>();

  for (;;) {
    const attempt = await pushing(run, branch, signal, async () => {
      const carried = owner ? [] : [...(await outstanding(engine, run.id)).carried, ...withCode];
      const records = editsFor(run, await withoutCredentials(carried));
      const built = await repo.compose({ branch, start, code, records, recordMessage: recordMessage(run), foreign });
      if (built.kind === 'conflict') return built;
      if (built.kind === 'current') return { kind: 'pushed' as const, commit: built.commit, records: carried };
      const tree = await repo.codeTree(built.commit);
      if (built.broughtCode && !checked.has(tree)) return { kind: 'unchecked' as const, commit: built.commit, tree };
      await pass.update({ state: { pushing: true } });
      if ((await repo.push(built.commit, branch)) === 'moved') throw new Moved(branch);
      return { kind: 'pushed' as const, commit: built.commit, records: carried };
    });
    if (attempt.kind === 'pushed') return attempt;
    if (attempt.kind === 'conflict') return clash(pass, work, attempt, []);

    // Checks run outside the branch's turn, so that a slow suite holds up no other push.
    await pass.update({ state: { pushing: undefined } });
    const results = await runChecks(pass, attempt.commit, work.checks);
    const broken = results.filter((check, i) => !holds(check) && approved[i]?.passed);
    if (broken.length > 0) {
      const moved = await repo.start({ base: run.origin.baseBranch, branch });
      const replayed = await repo.apply({ from: start.commit, to: head, onto: moved.commit });
      return clash(pass, work, { start: moved, head: replayed.commit, conflicts: replayed.conflicts }, broken);
    }
    checked.add(attempt.tree);
  }
}

async function clash(
  pass: Pass,
  work: Shipment,
  { start, head, conflicts }: Pick<RunState, 'start' | 'head'> & { conflicts: string[] },
  checks: CheckResult[],
): Promise<undefined> {
  const prefix = `${work.about.spec.phase_id}-moved`;
  const earlier = [...pass.dispatches.keys()].filter((id) => id.startsWith(prefix)).length;
  const conflict = { phaseId: `${prefix}-${earlier + 1}`, files: conflicts, checks };
  const clashing = [...conflicts, ...checks.map(describeCheck)].join(', ');
  const notice = `${pass.run.origin.branch} has moved, and clashes with the approved work (${clashing}). An agent will mend that, and you will be asked again.`;
  await pass.update({ state: { start, head, conflict, pushing: undefined }, notice });
  return undefined;
}

async function resolve(pass: Pass, work: Shipment, conflict: NonNullable<RunState['conflict']>) {
  const proposal = resolver(conflict.phaseId, { ...work.about, ownChecks: work.checks.own }, conflict.files);
  const notes = conflict.checks.length > 0 ? [checksNote(conflict.checks)] : [];
  const attempt = Number(conflict.phaseId.split('-').at(-1));
  const terms = async () => ({
    conflicts: conflict.files,
    notes,
    attempt,
    ...(pass.run.status === 'failed' && { checks: [] }),
  });
  const resolved = await completed(pass, await dispatch(pass, proposal, terms));
  if (!resolved || !(await merge(pass, resolved))) return undefined;
  await pass.update({ state: { conflict: undefined } });
  return 'moved' as const;
}
