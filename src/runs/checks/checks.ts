import { failureLines } from '../../agent/excerpt.ts';
import { findCheckResult, saveCheckResult } from '../../store/check-results.ts';
import { decidedUnder } from '../../store/checkpoints.ts';
import type { Dispatch } from '../../store/dispatches.ts';
import type { CheckResult } from '../../store/work.ts';
import { hostsGranted, missedHosts } from '../checkpoints/network.ts';
import { hashOf } from '../hash.ts';
import { approves, type Job, need, settingsFor } from '../job.ts';
import { commandOptions, readyWorkspace, report } from './setup.ts';

export type Checks = {
  commands: string[];
  /** Those of them that belong to the work itself, and are expected to fail at the start. */
  own: string[];
  /** A pass holds for its tree for good. A failure is remembered only under this name, so a new attempt runs again. */
  attempt: string;
};

/** Every step that an agent takes makes a new attempt. */
export function checksOf({ id, assignment, meter }: Dispatch): Checks {
  return { commands: assignment.checks, own: assignment.ownChecks, attempt: `${id}:${meter.entries}` };
}

export const holds = (check: CheckResult) => check.passed || check.waivedBy !== undefined;

export function describeCheck({ command, passed, waivedBy }: CheckResult): string {
  const waived = waivedBy && `failed, as on the starting commit; waived by ${waivedBy.name}`;
  return `\`${command}\`: ${passed ? 'passed' : (waived ?? 'failed')}`;
}

/** Runs checks on exactly the tree of `commit` plus what setup makes: never in a workspace that an agent has had. */
export async function runChecks(job: Job, commit: string, checks: Checks): Promise<CheckResult[]> {
  const results: CheckResult[] = [];
  for (const command of checks.commands) {
    const result = await check(job, commit, command, checks.attempt);
    const final = result.passed || result.neverRan || checks.own.includes(command);
    results.push(final ? result : await offerWaiver(job, result));
  }
  return results;
}

/** A waiver covers the failures that its card showed, so new ones are asked about again. A refusal stands. */
async function offerWaiver(job: Job, failure: CheckResult): Promise<CheckResult> {
  const { command, output } = failure;
  const start = job.run.state.start.commit;
  const before = await check(job, start, command, 'start');
  if (before.passed) return failure;
  const prefix = `waiver:${hashOf(start, command)}:`;
  const earlier = await decidedUnder(job.engine.store.db, job.run.id, prefix);
  if (earlier.some(({ decision }) => decision && !approves(decision))) return failure;
  const shown = { kind: 'waiver' as const, command, output, startOutput: before.output };
  const decision = await need(job, { key: prefix + hashOf(failureLines(output)), name: 'waive_failing_check', shown });
  return approves(decision) ? { ...failure, waivedBy: decision.by } : failure;
}

async function check(job: Job, commit: string, command: string, attempt: string): Promise<CheckResult> {
  const { engine, run, signal } = job;
  const { env, services } = settingsFor(job);
  const pass = hashOf(run.origin.repository, await job.repo.codeTree(commit), command, run.origin.setup, env, services);
  const failure = hashOf(pass, run.id, attempt);
  const known = await findCheckResult(engine.store.db, [failure, pass]);
  if (known) return known;

  await job.show(`Waiting to check: ${command}`);
  const result = await engine.checks.add(() => inCheckWorkspace(job, (name) => execute(job, name, commit, command)), {
    signal,
  });
  await job.write((tx) => saveCheckResult(tx, run.id, result.passed ? pass : failure, result));
  await job.show(undefined);
  return result;
}

async function execute(job: Job, name: string, commit: string, command: string): Promise<CheckResult> {
  const { workspace, failure } = await readyWorkspace(job, name, commit, true);
  if (failure)
    return {
      ...failure,
      command,
      neverRan: true,
      output: `Setup failed at \`${failure.command}\`:\n${failure.output}`,
    };
  await workspace.clean();
  await job.show(`Checking: ${command}`);
  const options = await commandOptions(job);
  const result = await workspace.runTraceless(command, options);
  const missed = result.exitCode === 0 ? [] : missedHosts(result.deniedHosts, options);
  return (await hostsGranted(job, missed, command))
    ? execute(job, name, commit, command)
    : report(job, command, result);
}

/** Finds a setup that cannot work before any model is paid for, where the first agent has no shell to need it. */
export async function proveSetup(job: Job): Promise<void> {
  const { origin, state } = job.run;
  if (origin.setup.length > 0) await inCheckWorkspace(job, (name) => readyWorkspace(job, name, state.start.commit));
}

const busy = new Set<string>();

/** A run's check workspaces are reused, so that each is set up once unless a check spoils it. */
async function inCheckWorkspace<T>({ run }: Job, body: (name: string) => Promise<T>): Promise<T> {
  let n = 1;
  while (busy.has(`${run.id}/${n}`)) n++;
  busy.add(`${run.id}/${n}`);
  try {
    return await body(`checks-${n}`);
  } finally {
    busy.delete(`${run.id}/${n}`);
  }
}
