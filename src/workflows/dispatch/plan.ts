import { asProse } from '../../domain/event.ts';
import { Refusal } from '../../engine/errors.ts';
import { type Files, readText } from '../../engine/repository/files.ts';
import type { Services } from '../../engine/services.ts';
import { decodeText, splitLines } from '../../plan/decode.ts';
import { distinctSlug, locatePlan, type PlanLocation } from '../../plan/location.ts';
import { MAX_PLAN_BYTES, MAX_PLAN_LINES, type Phase, parsePlan } from '../../plan/plan.ts';
import type { AgentReturn } from '../../plan/return.ts';
import { readBase } from '../../steps/branch/location.ts';
import { type RecordedResult, recordedResults } from './results.ts';

export type Plan = Extract<PlanLocation, { ok: true }> & {
  files: Files;
  phases: Phase[];
  recorded: Map<Phase, RecordedResult>;
  stateOf(phase: Phase): AgentReturn['status'] | 'open';
  isDone(phase: Phase): boolean;
};

export async function findPlan(files: Files, flag?: string): Promise<PlanLocation> {
  return locatePlan(files.paths, { flag, activePlan: await readText(files, '.planning/.active_plan') });
}

/** The branch that all dispatches of a plan share. */
export async function planLocation(services: Services, repository: string, at: { plan?: string; base?: string }) {
  const base = await readBase(services, repository, at.base);
  const found = await findPlan(base.files, at.plan);
  // A plan that the planner drafted is on the shared branch before it is on the base.
  const { name, planPath, progressPath } = found.ok
    ? found
    : { name: undefined, planPath: 'task_plan.md', progressPath: 'progress.md' };
  const branch = `team/plan${name ? `-${name}` : ''}${base.isUsual ? '' : `-${distinctSlug(base.name)}`}`;
  return base.locate({ branch, planPath, progressPath });
}

/** Throws a Refusal when there is no plan to read. */
export async function readPhases(files: Files, flag?: string): Promise<Plan> {
  const location = await findPlan(files, flag);
  if (!location.ok)
    throw new Refusal(location.missing ? { kind: 'no-plan', detail: location.reason } : asProse(location.reason));
  const path = location.planPath;
  const bytes = await files.read(path);
  if (!bytes) throw new Refusal({ kind: 'plan-not-a-file', path });
  if (bytes.length > MAX_PLAN_BYTES) {
    const size = Math.ceil(bytes.length / 1024);
    throw new Refusal({ kind: 'plan-too-large', path, size, limit: Math.ceil(MAX_PLAN_BYTES / 1024), unit: 'KB' });
  }
  const text = decodeText(bytes);
  const size = splitLines(text).length;
  if (size > MAX_PLAN_LINES)
    throw new Refusal({ kind: 'plan-too-large', path, size, limit: MAX_PLAN_LINES, unit: 'lines' });
  const { phases } = parsePlan(text);
  const recorded = await recordedResults(files, location, text, phases);
  const stateOf = (phase: Phase) => (phase.done ? 'complete' : (recorded.get(phase)?.status ?? 'open'));
  const isDone = (phase: Phase) => stateOf(phase) === 'complete';
  return { ...location, files, phases, recorded, stateOf, isDone };
}
