import { decodeText, splitLines } from '../../plan/decode.ts';
import { locatePlan, type PlanLocation } from '../../plan/location.ts';
import { MAX_PLAN_BYTES, MAX_PLAN_LINES, type Phase, parsePlan } from '../../plan/plan.ts';
import type { AgentReturn } from '../../plan/return.ts';
import { Refusal } from '../errors.ts';
import { type Files, readText } from './files.ts';
import { type Standing, standings } from './results.ts';

export type Plan = Extract<PlanLocation, { ok: true }> & {
  files: Files;
  phases: Phase[];
  recorded: Map<Phase, Standing>;
  stateOf(phase: Phase): AgentReturn['status'] | 'open';
  isDone(phase: Phase): boolean;
};

export class NoPlan extends Refusal {}

export async function findPlan(files: Files, flag?: string): Promise<PlanLocation> {
  return locatePlan(files.paths, { flag, activePlan: await readText(files, '.planning/.active_plan') });
}

/** Throws a Refusal when there is no plan to read. */
export async function readPhases(files: Files, flag?: string): Promise<Plan> {
  const location = await findPlan(files, flag);
  if (!location.ok) throw location.missing ? new NoPlan(location.reason) : new Refusal(location.reason);
  const bytes = await files.read(location.planPath);
  if (!bytes) throw new Refusal(`${location.planPath} is not a file in the repository. Commit the plan itself.`);
  if (bytes.length > MAX_PLAN_BYTES) {
    const [size, limit] = [bytes.length, MAX_PLAN_BYTES].map((count) => Math.ceil(count / 1024));
    throw new Refusal(`${location.planPath} has ${size} KB, and a plan may have ${limit} KB. Split it.`);
  }
  const text = decodeText(bytes);
  const lines = splitLines(text).length;
  if (lines > MAX_PLAN_LINES) {
    throw new Refusal(`${location.planPath} has ${lines} lines, and a plan may have ${MAX_PLAN_LINES}. Split it.`);
  }
  const { phases } = parsePlan(text);
  const recorded = await standings(files, location, text, phases);
  const stateOf = (phase: Phase) => (phase.done ? 'complete' : (recorded.get(phase)?.status ?? 'open'));
  const isDone = (phase: Phase) => stateOf(phase) === 'complete';
  return { ...location, files, phases, recorded, stateOf, isDone };
}
