import { readFileSync } from 'node:fs';
import { buildSpec, type SpecInput } from '../../src/plan/build-spec.ts';
import { parsePlan } from '../../src/plan/plan.ts';
import { resolvePhase } from '../../src/plan/resolve.ts';

export const invoices = readFileSync(new URL('../fixtures/plans/invoices.md', import.meta.url), 'utf8');

export function phaseOf(plan: string, query: string) {
  const resolved = resolvePhase(parsePlan(plan).phases, query);
  if (!resolved.ok) throw new Error(`${query}: ${resolved.refused}`);
  return resolved.phase;
}

export function trySpec(plan: string, query: string, more: Partial<SpecInput> = {}) {
  return buildSpec({
    phase: phaseOf(plan, query),
    phases: parsePlan(plan).phases,
    planPath: 'task_plan.md',
    findingsPath: 'findings.md',
    paths: [],
    repositoryChecks: [],
    isDone: (phase) => phase.done,
    ...more,
  });
}

export function specOf(plan: string, query: string, more: Partial<SpecInput> = {}) {
  const built = trySpec(plan, query, more);
  if (!built.ok) throw new Error(built.reason);
  return built;
}
