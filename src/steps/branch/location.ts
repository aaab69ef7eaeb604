// Choosing the branch and the record files of a new run.

import type { RunLocation } from '../../engine/draft.ts';
import { type Files, filesAt } from '../../engine/repository/files.ts';
import { repositoryOf, type Services } from '../../engine/services.ts';
import { unique } from '../../plan/unique.ts';

const USUAL_RECORDS = ['', 'docs/', '.planning/'].flatMap((dir) => [`${dir}task_plan.md`, `${dir}progress.md`]);

type Paths = Pick<RunLocation, 'branch' | 'planPath' | 'progressPath' | 'recordsOwner'>;

/** Fetches, and reads the base branch: the one that is `wanted`, or else the usual one. */
export async function readBase(services: Pick<Services, 'repositories'>, repository: string, wanted?: string) {
  const { clone, settings } = repositoryOf(services, repository);
  const fetched = await clone.fetch();
  const usual = settings.base ?? fetched.defaultBranch;
  const name = wanted ?? usual;
  const commit = fetched.heads.get(name);
  const files: Files = commit ? await filesAt(clone, commit) : { paths: [], read: async () => undefined };
  const plans = files.paths.filter((path) => /^\.planning\/.+\/(task_plan|progress)\.md$/i.test(path));
  /** `folders` are further records. */
  const locate = (at: Paths, folders: string[] = []): RunLocation => {
    const fixed = ['.omc/', '.planning/.active_plan', ...USUAL_RECORDS];
    const records = unique([...fixed, ...plans, ...folders, at.planPath, at.progressPath]);
    return { ...at, base: wanted ?? settings.base, fetched, branch: settings.pushToBase ? name : at.branch, records };
  };
  return { name, isUsual: name === usual, files, locate };
}
