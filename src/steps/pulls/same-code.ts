import type { Run } from '../../domain/run.ts';
import { repositoryOf, type Services } from '../../engine/services.ts';
import { ForgeError } from '../../forge/errors.ts';
import { sameCodeBefore } from '../../workspace/git/code-tree.ts';
import { GitError } from '../../workspace/git/errors.ts';

/** Each costs three calls to the host at every look. */
const RECENT_COMMITS = 3;

/** The commits before `head` whose CI still says something about it, as only records came since. Oldest first. */
export async function earlierWithSameCode(services: Services, { origin }: Run, head: string): Promise<string[]> {
  const { clone } = repositoryOf(services, origin.repository);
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
