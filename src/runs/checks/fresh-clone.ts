// The deciding way to prepare for checks, as CI would: check the commit out, then run setup on it.
import { LRUCache } from 'lru-cache';
import type { Workspace } from '../../workspace/workspace.ts';
import { type Job, settingsFor } from '../job.ts';
import { freshCheckout, proveSetup, startingSetup, withStartingSetup } from './environment.ts';
import { type FailedSetup, runSetup, type SetupPlan, setupAt, setupTrouble } from './setup.ts';

/** By environment: how many of the first setup commands were found not to work without their secrets. */
const needingSecrets = new LRUCache<string, number>({ max: 100, ttl: 60 * 60_000 });

/** `reused` are the commands that did not run on this commit. What they made on the starting commit stands in. */
export type Prepared = { failure?: FailedSetup; reused: string[] };

/**
 * An agent's files never meet setup's secrets. Downloads are cached, so most installs need none the second time. When
 * setup fails, the same is tried on the starting commit, to learn whether the work is the cause.
 */
export async function prepareFreshClone(job: Job, workspace: Workspace, commit: string): Promise<Prepared> {
  const { start: origin } = job.run.state;
  const [start, wanted] = await Promise.all([startingSetup(job), setupAt(job, commit)]);
  const attempt = (at: string, { commands, key }: SetupPlan, skipped: number) =>
    runSetup(job, workspace, { commands: commands.slice(skipped), key, trusted: false }, () =>
      skipped > 0 ? withStartingSetup(job, workspace, at, start) : freshCheckout(job, workspace, at, start),
    );
  const hasSecrets = Object.keys(settingsFor(job).setupEnv).length > 0;
  const sameInputs = wanted.key === start.key;
  const memo = start.keys.join();
  // Private packages are among the downloads only once a setup with the secrets has fetched them.
  if (hasSecrets) await proveSetup(job);

  for (let skipped = sameInputs ? (needingSecrets.get(memo) ?? 0) : 0; ; needingSecrets.set(memo, skipped)) {
    const reused = wanted.commands.slice(0, skipped);
    const failure = await attempt(commit, wanted, skipped);
    if (!failure || origin.conflicts.length > 0 || (hasSecrets && !sameInputs)) return { failure, reused };
    const control = commit === origin.commit ? failure : await attempt(origin.commit, start, skipped);
    if (!control) return { failure, reused };
    if (!hasSecrets) throw await setupTrouble(job, control);
    skipped += control.index + 1;
  }
}
