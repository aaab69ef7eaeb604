// An agent reads its run's records outside the repository's tree, where no formatter or test can find them.

import type { Run } from '../../domain/run.ts';
import type { PhaseSpec } from '../../plan/spec.ts';
import { isInPaths } from '../../workspace/git/path-list.ts';
import { SANDBOX_PATHS } from '../../workspace/sandbox/sandbox.ts';
import { recordFolders } from '../records/paths.ts';
import { recordFiles } from '../records/run-records.ts';
import type { AgentJob } from './job.ts';

const ROOT = `${SANDBOX_PATHS.records}/`;

/** The stored spec names records by their paths on the records branch, as people find them. The agent's has its own. */
export function withRecordPaths(run: Run, spec: PhaseSpec): PhaseSpec {
  const owner = run.origin.recordsOwner;
  if (!owner) return spec;
  const locate = (path: string) => (isInPaths(path, recordFolders(owner)) ? ROOT + path : path);
  const inputs = { ...spec.inputs, files: spec.inputs.files.map(locate) };
  return { ...spec, parent_plan_ref: locate(spec.parent_plan_ref), inputs };
}

/** A file that the agent was given, in its tree or among the records. */
export async function readInput(ctx: AgentJob, path: string): Promise<Uint8Array | undefined> {
  const inTree = await ctx.repo.read(ctx.dispatch.assignment.from, path);
  return inTree ?? (await recordFiles(ctx)).get(path.startsWith(ROOT) ? path.slice(ROOT.length) : path);
}
