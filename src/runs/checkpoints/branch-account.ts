// What merging the branch would bring into the base besides the push in hand, and what that push takes off the branch.
import type { FileChange } from '../../store/work.ts';
import { changedByOthers, hasMessage } from '../../workspace/git/ancestry.ts';
import { GitError } from '../../workspace/git/errors.ts';
import type { Start } from '../../workspace/repository.ts';
import { type Job, settingsFor } from '../job.ts';
import { withCurrentBase } from '../repository/base-branch.ts';
import { endedPull } from '../repository/branch-past.ts';

const PATHS_NAMED = 20;

/** `cautions` are for a person to decide on, also under auto-approve. */
export type BranchAccount = { earlier: FileChange[]; cautions: string[]; advice: string[] };

function listOf(paths: string[]): string {
  const more = paths.length - PATHS_NAMED;
  return paths.slice(0, PATHS_NAMED).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

/** Others may have pushed since the work began. While the remote is away, the card goes by what is known. */
async function currentStart({ engine, run, repo }: Job): Promise<Start> {
  try {
    const { baseBranch: base, branch } = (await withCurrentBase(engine, run)).origin;
    return await repo.start({ base, branch });
  } catch (error) {
    if (!(error instanceof GitError)) throw error;
    return run.state.start;
  }
}

/** Says what the next push undoes, and why. */
export async function leftOutWarnings({ engine, run }: Job, { leftOut, baseBranch }: Start): Promise<string[]> {
  if (!leftOut?.paths.length) return [];
  const { branch } = run.origin;
  const pull = await endedPull(engine, { ...run.origin, baseBranch });
  const undone = `The next push undoes its changes to ${listOf(leftOut.paths)} on ${branch}.`;
  return pull && !pull.merged && leftOut.commits.includes(pull.commit)
    ? [`Pull request #${pull.number} was closed without being merged. ${undone} To keep them, reopen it first.`]
    : [
        `${branch} holds work that has been removed from ${baseBranch}. ${undone} Its commits stay in the branch's history. To keep them out of that of ${baseBranch}, merge with squash.`,
      ];
}

export async function branchAccount(job: Job): Promise<BranchAccount> {
  const { engine, run, repo } = job;
  if (run.origin.branch === run.origin.baseBranch) return { earlier: [], cautions: [], advice: [] };
  const start = await currentStart(job);
  const earlier = start.commit === start.base ? [] : await repo.changes(start.base, start.commit);
  const cautions = await leftOutWarnings(job, start);
  const skips = start.commit !== start.base && (await hasMessage(repo.git, start, '[skip ci]'));
  const skipping = `Older commits on this branch say [skip ci]. If you squash it, take that out of the message, or ${start.baseBranch} will skip its CI.`;
  const advice = skips ? [skipping] : [];
  if (earlier.length === 0) return { earlier, cautions, advice };

  const unapproved = await changedByOthers(repo.git, start, settingsFor(job).remote.author.email);
  const paths = earlier.map(({ path }) => path).filter((path) => unapproved.has(path));
  if (paths.length > 0)
    cautions.push(`Commits that the bot did not make, and ${start.baseBranch} lacks, change ${listOf(paths)}.`);
  const pull = run.origin.request.kind === 'follow-up' ? await endedPull(engine, run.origin) : undefined;
  if (pull && !pull.merged) {
    cautions.push(`Pull request #${pull.number} was closed without being merged. This push offers its work again.`);
  }
  return { earlier, cautions, advice };
}
