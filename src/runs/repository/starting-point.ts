import { posix } from 'node:path';
import { distinctSlug } from '../../plan/location.ts';
import type { Origin } from '../../store/runs.ts';
import type { FetchResult } from '../../workspace/git/clone.ts';
import { type Engine, sourceOf } from '../engine.ts';
import { filesAt } from './files.ts';
import { findPlan } from './plan.ts';
import type { Source } from './source.ts';

export type Place = Pick<Origin, 'branch' | 'planPath' | 'progressPath' | 'records'> & {
  base?: string;
  /** The remote as it was when this place was found, so that one command asks it once. */
  fetched: FetchResult;
};

const USUAL_RECORDS = ['', 'docs/', '.planning/'].flatMap((dir) => [`${dir}task_plan.md`, `${dir}progress.md`]);

function place(source: Source, base: string, at: Omit<Place, 'records'>, plans: string[]): Place {
  const records = [
    ...new Set(['.omc/', '.planning/.active_plan', ...USUAL_RECORDS, ...plans, at.planPath, at.progressPath]),
  ];
  return { ...at, branch: source.settings.pushToBase ? base : at.branch, records };
}

async function lookAtBase(engine: Engine, repository: string, wanted: string | undefined) {
  const source = sourceOf(engine, repository);
  const fetched = await source.clone.fetch();
  const { defaultBranch, heads } = fetched;
  const usual = source.settings.base ?? defaultBranch;
  const base = wanted ?? usual;
  const commit = heads.get(base);
  const files = commit ? await filesAt(source.clone, commit) : { paths: [], read: async () => undefined };
  const plans = files.paths.filter((path) => /^\.planning\/.+\/(task_plan|progress)\.md$/i.test(path));
  return { source, fetched, base, files, plans, suffix: base === usual ? '' : `-${distinctSlug(base)}` };
}

/** The branch that all dispatches of a plan share. */
export async function planPlace(engine: Engine, repository: string, at: { plan?: string; base?: string }) {
  const { source, fetched, base, files, plans, suffix } = await lookAtBase(engine, repository, at.base);
  const found = await findPlan(files, at.plan);
  // A plan that the planner drafted is on the shared branch before it is on the base.
  const { name, planPath, progressPath } = found.ok
    ? found
    : { name: undefined, planPath: 'task_plan.md', progressPath: 'progress.md' };
  const branch = `team/plan${name ? `-${name}` : ''}${suffix}`;
  return place(source, base, { base: at.base ?? source.settings.base, fetched, branch, planPath, progressPath }, plans);
}

/** Holds the records of all runs. It shares no history with the code, and is never merged. */
export const RECORDS_BRANCH = 'team/records';

export const runFile = (runId: string, name: string) => posix.join('.planning', runId, name);
export const statePath = (runId: string) => `.omc/state/${runId}/team-state.json`;
export const requestPath = (runId: string) => `.omc/state/${runId}/request.json`;
export const handoffsFolder = (runId: string) => `.omc/handoffs/${runId}/`;
export const recordFolders = (runId: string) => [`.planning/${runId}/`, `.omc/state/${runId}/`, handoffsFolder(runId)];

/** A run's own branch and folder. */
export async function runPlace(engine: Engine, repository: string, id: string, at: { branch: string; base?: string }) {
  const { source, fetched, base, plans } = await lookAtBase(engine, repository, at.base);
  const paths = { planPath: runFile(id, 'task_plan.md'), progressPath: runFile(id, 'progress.md') };
  const own = `${runFile(id, '')}/`;
  return place(source, base, { base: at.base ?? source.settings.base, fetched, branch: at.branch, ...paths }, [
    ...plans,
    own,
  ]);
}
