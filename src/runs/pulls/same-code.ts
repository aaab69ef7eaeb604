import { ForgeError } from '../../forge/errors.ts';
import type { Run } from '../../store/runs.ts';
import { sameCodeBefore } from '../../workspace/git/code-tree.ts';
import { GitError } from '../../workspace/git/errors.ts';
import { type Engine, sourceOf } from '../engine.ts';

/** Each costs three calls to the host at every look. */
const RECENT_COMMITS = 3;

/** The commits before `head` whose CI still says something about it, as only records came since. Oldest first. */
export async function earlierWithSameCode(engine: Engine, { origin }: Run, head: string): Promise<string[]> {
  const { clone } = sourceOf(engine, origin.repository);
  try {
    await clone.ensureCommits([head]);
    const [first, ...later] = await sameCodeBefore(clone.git, head, origin.records);
    return first ? [first, ...later.slice(-RECENT_COMMITS)] : [];
  } catch (error) {
    if (!(error instanceof GitError)) throw error;
    // Such as the head of a fork or a deleted branch, which is none of the bot's.
    if (error.code === 'no_branch') return [];
    throw new ForgeError('unavailable', error.message);
  }
}
