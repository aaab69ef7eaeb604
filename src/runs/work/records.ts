// An agent reads its run's records outside the repository's tree, where no formatter or test can find them.
import type { PhaseSpec } from '../../plan/spec.ts';
import type { Run } from '../../store/runs.ts';
import { isInPaths } from '../../workspace/git/path-list.ts';
import { SANDBOX_PATHS } from '../../workspace/sandbox/sandbox.ts';
import { recordFiles, recordsOwner } from '../push/run-records.ts';
import { recordFolders } from '../repository/starting-point.ts';
import type { Worker } from './worker.ts';

const ROOT = `${SANDBOX_PATHS.records}/`;

/** The stored spec names records by their paths on the records branch, as people find them. The agent's has its own. */
export function withRecordPaths(run: Run, spec: PhaseSpec): PhaseSpec {
  const owner = recordsOwner(run);
  if (!owner) return spec;
  const locate = (path: string) => (isInPaths(path, recordFolders(owner)) ? ROOT + path : path);
  const inputs = { ...spec.inputs, files: spec.inputs.files.map(locate) };
  return { ...spec, parent_plan_ref: locate(spec.parent_plan_ref), inputs };
}

/** A file that the agent was given, in its tree or among the records. */
export async function readInput(worker: Worker, path: string): Promise<Uint8Array | undefined> {
  const inTree = await worker.repo.read(worker.dispatch.assignment.from, path);
  return inTree ?? (await recordFiles(worker)).get(path.startsWith(ROOT) ? path.slice(ROOT.length) : path);
}
