import { failureExcerpt } from '../../agent/excerpt.ts';
import { isSetupInput } from '../../plan/project.ts';
import { postOnce } from '../../store/posts.ts';
import type { CheckResult } from '../../store/work.ts';
import type { CommandResult } from '../../workspace/sandbox/sandbox.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { hostsGranted, missedHosts, runOptions } from '../checkpoints/network.ts';
import { hashOf } from '../hash.ts';
import { Hold, type Job, settingsFor, trouble } from '../job.ts';

const EXCERPT_CHARS = 6000;

export const commandOptions = (job: Job) => runOptions(job, job.engine.settings.limits.checkSeconds * 1000);

/** The result of a setup command or a check. The whole log of a failure goes to the thread. */
export async function report(job: Job, command: string, { exitCode, timedOut, output, ms }: CommandResult) {
  if (exitCode === 0) return { command, passed: true, output: '', ms };
  const { redact, limits } = job.engine.settings;
  const ending = timedOut ? `Stopped after ${limits.checkSeconds} s, the time limit.` : `Exit code ${exitCode}.`;
  const log = redact(`${output.trimEnd()}\n${ending}`.trimStart());
  const excerpt = failureExcerpt(log, EXCERPT_CHARS);
  const file = { kind: 'file' as const, name: 'output.log', title: `Failed: ${command}`, text: log };
  await job.write((tx) => postOnce(tx, job.run, `log:${hashOf(command, log)}`, file));
  return { command, passed: false, output: excerpt, ms };
}

/**
 * A workspace at `commit`, with what setup makes. Setup first runs on the run's starting commit, which no agent has
 * touched and which alone is trusted with secrets and shared caches. It runs again only if an agent changed its inputs,
 * and `failure` is that second setup's. It runs the tree's own scripts, so an `exact` workspace keeps it for that tree only.
 */
export async function readyWorkspace(
  job: Job,
  name: string,
  commit: string,
  exact = false,
): Promise<{ workspace: Workspace; failure?: CheckResult }> {
  const { repo, run } = job;
  const { start } = run.state;
  const workspace = await repo.workspace(name, commit);
  if (run.origin.setup.length === 0) return { workspace };
  const [original, inputs] = await Promise.all([fingerprint(job, start.commit), fingerprint(job, commit)]);
  const wanted = exact && inputs !== original ? hashOf(inputs, await repo.codeTree(commit)) : inputs;
  if (await workspace.isSetUp(wanted)) return { workspace };

  if (!(await workspace.isSetUp(original))) {
    if (!workspace.untouched) await workspace.remove();
    await workspace.restore(start.commit);
    const failure = await setUp(job, workspace, original, true);
    await workspace.restore(commit);
    // Markers in a lock file fail any install, and the agent is there to resolve them.
    if (failure && start.conflicts.length === 0) throw setupFailed(job, failure);
    if (wanted === original) return { workspace, failure };
  }
  return { workspace, failure: await setUp(job, workspace, wanted, false) };
}

function setupFailed({ about }: Job, { command, output }: CheckResult): Hold {
  const reason = `Setup failed at \`${command}\`. Retry once a service, a secret or a variable is mended. A change to the repository or to the setup commands needs a new run, so cancel this one.`;
  return new Hold({ ...trouble({ cause: 'setup', reason, output }), about });
}

async function fingerprint({ repo, run }: Job, commit: string): Promise<string> {
  return hashOf(
    run.origin.setup,
    [...(await repo.list(commit))].filter(([path]) => isSetupInput(path)),
  );
}

async function setUp(
  job: Job,
  workspace: Workspace,
  print: string,
  trusted: boolean,
): Promise<CheckResult | undefined> {
  const { engine, run, signal } = job;
  const secrets = settingsFor(job).setupEnv;
  const options = await commandOptions(job);
  const setup = { commands: run.origin.setup, fingerprint: print, trusted, secrets };
  await job.show(`Setting up: ${setup.commands.join(' && ')}`);
  const done = await engine.setups.add(() => workspace.setUp(setup, options), { signal });
  if (done.ok) return undefined;
  const again = await hostsGranted(job, missedHosts(done.result.deniedHosts, options), done.command);
  return again ? setUp(job, workspace, print, trusted) : report(job, done.command, done.result);
}
