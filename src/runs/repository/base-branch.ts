// A base branch may be renamed, or merged and deleted, while a run is open.
import type { Run } from '../../store/runs.ts';
import { branchesWith } from '../../workspace/git/ancestry.ts';
import { nonBotBranches } from '../../workspace/git/clone.ts';
import { GitError } from '../../workspace/git/errors.ts';
import { type Engine, sourceOf } from '../engine.ts';
import type { Pass } from '../pass.ts';

/** The branch that has taken the place of a base that is gone: the usual base, or the only one with its commit. */
async function successorOf(engine: Engine, { origin, state }: Run): Promise<string | undefined> {
  const { clone, settings } = sourceOf(engine, origin.repository);
  const { heads, defaultBranch } = await clone.fetch();
  const branches = nonBotBranches(heads);
  if (heads.has(origin.baseBranch) || branches.length === 0) return origin.baseBranch;
  const usual = settings.base ?? defaultBranch;
  if (origin.request.base === undefined && heads.has(usual)) return usual;
  const holders = (await branchesWith(clone.git, state.start.base)).filter((name) => branches.includes(name));
  const unmoved = holders.filter((name) => heads.get(name) === state.start.base);
  // Work that was approved for one branch never goes straight onto another that merely holds its start.
  const fitting = unmoved.length > 0 || origin.branch === origin.baseBranch ? unmoved : holders;
  return fitting.length === 1 ? fitting[0] : undefined;
}

/** The run with its base branch as that is now called. Throws when no branch has clearly taken its place. */
export async function withCurrentBase(engine: Engine, run: Run): Promise<Run> {
  const { origin, state } = run;
  const baseBranch = await successorOf(engine, run);
  if (baseBranch === origin.baseBranch) return run;
  if (baseBranch === undefined) {
    throw new GitError(
      'no_branch',
      `The base branch ${origin.baseBranch} is gone, and no one branch has clearly taken its place. Push a branch of that name again, then retry.`,
    );
  }
  const branch = origin.branch === origin.baseBranch ? baseBranch : origin.branch;
  return {
    ...run,
    origin: { ...origin, baseBranch, branch },
    state: { ...state, start: { ...state.start, baseBranch } },
  };
}

export async function followBase(pass: Pass): Promise<void> {
  const before = pass.run.origin.baseBranch;
  const { origin, state } = await withCurrentBase(pass.engine, pass.run);
  if (origin.baseBranch === before) return;
  const notice = `The base branch ${before} is gone and ${origin.baseBranch} has taken its place, so this work is now for ${origin.baseBranch}.`;
  await pass.update({ origin, state: { start: state.start }, notice });
}
