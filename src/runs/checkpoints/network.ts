import { decidedUnder } from '../../store/checkpoints.ts';
import { alwaysAllowedHosts } from '../../store/preferences.ts';
import type { RunOptions } from '../../workspace/sandbox/sandbox.ts';
import { sourceOf } from '../engine.ts';
import { approves, Hold, type Job, settingsFor } from '../job.ts';

const KEY = 'network:';

async function hostsOf({ engine, run }: Job): Promise<{ allowed: string[]; rejected: string[] }> {
  const { repository } = run.origin;
  const always = await alwaysAllowedHosts(engine.store.db, repository);
  const allowed = [...sourceOf(engine, repository).settings.hosts, ...always];
  const rejected: string[] = [];
  for (const { ask, decision } of await decidedUnder(engine.store.db, run.id, KEY)) {
    if (decision && ask.shown.kind === 'network') (approves(decision) ? allowed : rejected).push(...ask.shown.hosts);
  }
  return { allowed, rejected };
}

/** A file tool is `offline`, which spares two queries at each call. */
export async function runOptions(job: Job, timeoutMs: number, { offline = false } = {}): Promise<RunOptions> {
  const { services, unixSockets, env } = settingsFor(job);
  const hosts = offline ? [] : (await hostsOf(job)).allowed;
  return { timeoutMs, signal: job.signal, hosts, ports: services, unixSockets, env };
}

/** The hosts that a failed command wanted and was not given. */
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
