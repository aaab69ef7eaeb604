// What a commit's setup is, and running it in a workspace.
import { isSetupInput } from '../../plan/project.ts';
import { GITLINK_MODE, listTree } from '../../workspace/git/reader.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { hashOf } from '../hash.ts';
import { Hold, type Job, settingsFor, trouble } from '../job.ts';
import { declaredCommands, filesAt } from '../repository/files.ts';
import { type Failure, inSlot, report, supervise } from './command.ts';

/** Equal keys mean that the same dependencies are installed. */
export type SetupPlan = { commands: string[]; key: string };

export type FailedSetup = Failure & { index: number };

/** Unless the operator has set them, the commands follow the commit's own files: work may add the first dependency. */
export async function setupAt(job: Job, commit: string): Promise<SetupPlan> {
  const { repo, run } = job;
  const proposed = settingsFor(job).setup === undefined;
  const commands = proposed ? (await declaredCommands(await filesAt(repo, commit))).setup : run.origin.setup;
  if (commands.length === 0) return { commands, key: '' };
  const files = await repo.list(commit);
  const scripts = new Set(commands.flatMap((command) => command.split(/[\s;&|<>()'"=]+/)));
  const isInput = (path: string) =>
    isSetupInput(path) || path.startsWith('patches/') || scripts.has(path) || scripts.has(`./${path}`);
  const folders = files.has('.gitmodules') ? await listTree(repo.git, commit, ['-r', '-d']) : [];
  const submodules = folders.filter(({ mode }) => mode === GITLINK_MODE);
  return {
    commands,
    key: hashOf(
      commands,
      [...files].filter(([path]) => isInput(path)),
      submodules,
    ),
  };
}

/**
 * `reset` makes the workspace ready, before each attempt. Only a `trusted` setup gets the secrets: one in a new
 * workspace on the run's starting commit, which no agent has touched.
 */
export async function runSetup(
  job: Job,
  workspace: Workspace,
  setup: SetupPlan & { trusted: boolean },
  reset: () => Promise<unknown>,
): Promise<FailedSetup | undefined> {
  await reset();
  if (setup.commands.length === 0) return undefined;
  const { setupEnv } = settingsFor(job);
  const secrets = setup.trusted ? setupEnv : {};
  await job.show(`Setting up: ${setup.commands.join(' && ')}`);
  const outcome = await inSlot(job.engine.setups, job.signal, async (release) => {
    const { options, judge } = await supervise(job, setup.commands, release);
    const failed = await workspace.setUp({ ...setup, secrets }, options);
    if (!failed) return undefined;
    const failure = await judge(failed.command, failed.result);
    return failure && failure !== 'again' ? { ...failure, index: failed.index } : failure;
  });
  if (outcome === 'again') return runSetup(job, workspace, setup, reset);
  const withheld = setup.trusted ? [] : Object.keys(setupEnv);
  if (!outcome || withheld.length === 0) return outcome;
  const note = `Setup ran without ${withheld.join(', ')}, because this workspace holds an agent's work. A private package that the repository did not use before has to be added by a person.`;
  return { ...outcome, log: `${outcome.log}\n${note}` };
}

/** For a setup that fails on the starting commit, which no agent can be blamed for. */
export async function setupTrouble(job: Job, failure: Failure): Promise<Hold> {
  const { command, output } = await report(job, failure);
  const reason = `Setup failed at \`${command}\`. If a service, a secret or a variable is the cause, fix it and press Retry. A change to the repository or to the setup commands needs a new run, so cancel this one.`;
  return new Hold({ ...trouble({ cause: 'setup', reason, output }), about: job.about });
}
