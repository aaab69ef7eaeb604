import type { CheckResult } from '../../domain/check.ts';
import type { Dispatch } from '../../domain/dispatch.ts';
import { done } from '../../engine/result.ts';
import type { CheckContext } from './command.ts';
import { type CheckMode, resultsOf } from './run-checks.ts';
import { offerWaiver } from './waiver.ts';

export type Checks = {
  commands: string[];
  /** Those of them that belong to the work itself, and are expected to fail at the start. */
  own: string[];
  /** A failure is cached only under this name, so a new attempt runs again. */
  attempt: string;
};

/** Every step that an agent takes makes a new attempt. */
export function checksOf({ id, assignment, progress }: Dispatch): Checks {
  return { commands: assignment.checks, own: assignment.ownChecks, attempt: `${id}:${progress.entries}` };
}

export const isAccepted = (check: CheckResult) => check.passed || check.waivedBy !== undefined;

export function describeCheck({ command, passed, waivedBy }: CheckResult): string {
  const waived = waivedBy && `failed, as on the starting commit; waived by ${waivedBy.name}`;
  return `\`${command}\`: ${passed ? 'passed' : (waived ?? 'failed')}`;
}

/** The results on `commit`. Where one of the repository's checks fails on the starting commit too, people may waive it. */
export async function runChecks(ctx: CheckContext, commit: string, checks: Checks, mode: CheckMode = 'deciding') {
  const ran = await resultsOf(ctx, { ...checks, commit, mode });
  if (ran.kind !== 'done') return ran;
  const results: CheckResult[] = [];
  for (const { log, ...result } of ran.value) {
    const final = result.passed || result.neverRan || checks.own.includes(result.command);
    const settled = final ? done(result) : await offerWaiver(ctx, { ...result, log }, checks.attempt);
    if (settled.kind !== 'done') return settled;
    results.push(settled.value);
  }
  return done(results);
}
