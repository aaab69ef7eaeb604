import { decidedUnder, hostsShown } from '../../store/checkpoints.ts';
import { alwaysAllowedHosts } from '../../store/preferences.ts';
import type { RunOptions } from '../../workspace/workspace.ts';
import { sourceOf } from '../engine.ts';
import { setupHosts } from '../hosts/setup-hosts.ts';
import { approves, Hold, type Job, settingsFor } from '../job.ts';
import { filesAt } from '../repository/files.ts';

const KEY = 'network:';
export const SPEC_KEY = 'spec:';

async function hostsOf({ engine, run }: Job): Promise<{ allowed: string[]; rejected: string[] }> {
  const { repository } = run.origin;
  const always = await alwaysAllowedHosts(engine.store.db, repository);
  const allowed = [...sourceOf(engine, repository).settings.hosts, ...always];
  const rejected: string[] = [];
  for (const { ask, decision } of await decidedUnder(engine.store.db, run.id, KEY)) {
    if (decision && ask.shown.kind === 'network') (approves(decision) ? allowed : rejected).push(...ask.shown.hosts);
  }
  // Rejecting a spec says nothing about its hosts.
  for (const { ask, decision } of await decidedUnder(engine.store.db, run.id, SPEC_KEY)) {
    if (decision && approves(decision)) allowed.push(...hostsShown(ask.shown));
  }
  return { allowed, rejected };
}

/** The hosts that setup will need, and that nobody has decided on. */
export async function hostsToApprove(job: Job): Promise<string[]> {
  const { origin, state } = job.run;
  const { env, setupEnv } = settingsFor(job);
  const [files, { allowed, rejected }] = await Promise.all([filesAt(job.repo, state.start.commit), hostsOf(job)]);
  return setupHosts(files, { setup: origin.setup, checks: origin.checks, env, setupEnv }, [...allowed, ...rejected]);
}

/** A file tool is `offline`, which spares three queries at each call. */
export async function runOptions(job: Job, timeoutMs: number, { offline = false } = {}) {
  const { services, env, setupEnv } = settingsFor(job);
  const { origin, state } = job.run;
  const { allowed, rejected } = offline ? { allowed: [], rejected: [] } : await hostsOf(job);
  // Yarn and pnpm reject an .npmrc that names a variable which is not set.
  const blankSecrets = Object.fromEntries(Object.keys(setupEnv).map((name) => [name, '']));
  return {
    ...{ timeoutMs, signal: job.signal, hosts: allowed, rejectedHosts: rejected, ports: services },
    env: { ...blankSecrets, ...env },
    branches: { own: origin.branch, base: state.start.baseBranch, baseCommit: state.start.base },
  };
}

/** The hosts that a command needed and was not given. */
export const missedHosts = (deniedHosts: string[], options: RunOptions) =>
  deniedHosts.filter((host) => !options.hosts.includes(host));

/** Whether a command that missed these hosts should run again. Holds the job while one of them is undecided. */
export async function hostsGranted(job: Job, missed: string[], call: string): Promise<boolean> {
  if (missed.length === 0) return false;
  const { allowed, rejected } = await hostsOf(job);
  const hosts = missed.filter((host) => !allowed.includes(host) && !rejected.includes(host)).sort();
  if (hosts.length === 0) return missed.some((host) => allowed.includes(host));
  const shown = { kind: 'network' as const, call, hosts };
  throw new Hold({ key: KEY + hosts.join(','), name: 'before_network_access', about: job.about, shown });
}
