// Workspaces that have what setup makes. Setup runs once for its inputs, and every later workspace gets a copy.
import { aborted } from 'node:util';
import { exclusive } from '../../workspace/fs/exclusive.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { hashOf } from '../hash.ts';
import { type Job, settingsFor } from '../job.ts';
import { type FailedSetup, runSetup, type SetupPlan, setupAt, setupTrouble } from './setup.ts';

/** The setup of a run's starting commit. `keys` name the environments that it may use, and the last is its own. */
export type StartingSetup = SetupPlan & { keys: string[]; family: string; isShared: boolean };

export async function startingSetup(job: Job): Promise<StartingSetup> {
  const { repo, run, engine } = job;
  const { start } = run.state;
  const plan = await setupAt(job, start.commit);
  if (plan.commands.length === 0) return { ...plan, keys: [], family: '', isShared: false };
  const { remote, env, services, setupEnv } = settingsFor(job);
  const family = hashOf(remote.url, start.baseBranch);
  const ofBase = hashOf(family, plan.key, engine.sandbox.identity, env, services, setupEnv);
  // What is built from code that is not on the base stays with its branch, so that no run changes what another gets.
  const [code, baseCode] = await Promise.all([repo.codeTree(start.commit), repo.codeTree(start.base)]);
  const own = code === baseCode ? [] : [hashOf(ofBase, run.origin.branch)];
  // Such a setup prepares something outside the workspace, for that workspace alone.
  const isShared = !plan.commands.some((command) => command.includes('TEAM_WORKSPACE_ID'));
  return { ...plan, keys: [ofBase, ...own], family, isShared };
}

/** A bare checkout, with package managers' downloads in its home. */
export async function freshCheckout(job: Job, workspace: Workspace, commit: string, start: StartingSetup) {
  await workspace.create(commit);
  await job.engine.environments.seed(workspace.folders.home, start, job.signal);
}

/** Holds the job if setup fails, unless conflict markers may be why: the agent is there to resolve those. */
async function setUpStart(job: Job, workspace: Workspace, setup: StartingSetup): Promise<FailedSetup | undefined> {
  const { start } = job.run.state;
  const reset = () => freshCheckout(job, workspace, start.commit, setup);
  const failure = await runSetup(job, workspace, { ...setup, trusted: true }, reset);
  if (failure && start.conflicts.length === 0) throw await setupTrouble(job, failure);
  return failure;
}

/** Runs setup unless an environment is there already. Jobs that need the same one wait for the first. */
async function ensureEnvironment(job: Job, setup: StartingSetup): Promise<FailedSetup | undefined> {
  const { engine, repo, signal } = job;
  const key = setup.keys.at(-1) ?? '';
  const family = setup.keys.length > 1 ? key : setup.family;
  const build = async () => {
    signal.throwIfAborted();
    if (engine.environments.find(setup.keys)) return undefined;
    const workspace = repo.workspaceNamed('setup');
    try {
      const failure = await setUpStart(job, workspace, setup);
      if (failure || !setup.isShared) return failure;
      await workspace.export((changes, moveTo) => engine.environments.save({ key, family, changes }, moveTo));
      return undefined;
    } finally {
      await workspace.remove();
    }
  };
  let started = false;
  const building = exclusive(`environment ${key}`, () => {
    started = true;
    return build();
  });
  await Promise.race([building, aborted(signal, building)]);
  if (!started) signal.throwIfAborted();
  return building;
}

async function fromEnvironment(job: Job, workspace: Workspace, commit: string, setup: StartingSetup): Promise<boolean> {
  const { environments } = job.engine;
  const found = environments.find(setup.keys);
  const lend = async (folder: string) => (found ? environments.lend(found, folder, job.signal) : undefined);
  return found !== undefined && workspace.create(commit, { key: setup.key, lend });
}

/** Makes the workspace anew at `commit`, with what setup made on the starting commit. */
export async function withStartingSetup(job: Job, workspace: Workspace, commit: string, setup: StartingSetup) {
  if (!setup.isShared) {
    const failure = await setUpStart(job, workspace, setup);
    await workspace.restore(commit);
    return failure;
  }
  while (!(await fromEnvironment(job, workspace, commit, setup))) {
    const failure = await ensureEnvironment(job, setup);
    if (!failure) continue;
    await workspace.create(commit);
    return failure;
  }
  return undefined;
}

/**
 * An agent's workspace at `commit`. Where work has changed setup's inputs, setup runs again on it, unless the agent is
 * `midCall` and may be installing things itself. `failure` is for the agent to fix.
 */
export async function prepareAgentWorkspace(job: Job, workspace: Workspace, commit: string, midCall: boolean) {
  const [start, wanted] = await Promise.all([startingSetup(job), setupAt(job, commit)]);
  const lacksSetup = () => workspace.setupKey === undefined && start.commands.length > 0;
  // A workspace that turns out to be damaged is made anew, and then lacks it too.
  if (!lacksSetup()) await workspace.restore(commit);
  const failure = lacksSetup() ? await withStartingSetup(job, workspace, commit, start) : undefined;
  if (midCall || wanted.key === (workspace.setupKey ?? start.key)) return failure;
  return runSetup(job, workspace, { ...wanted, trusted: false }, () => workspace.restore(commit));
}

/** Finds a setup that cannot work before any model is paid for, where the first agent has no shell to need it. */
export async function proveSetup(job: Job): Promise<void> {
  const setup = await startingSetup(job);
  if (setup.commands.length > 0) await ensureEnvironment(job, setup);
}

/** While a card waits. Setup is the repository's own code, so nothing is built before approval. */
export async function warmWorkspace(job: Job, name: string): Promise<void> {
  const workspace = job.repo.workspaceNamed(name);
  const { head } = job.run.state;
  if (workspace.setupKey !== undefined) return;
  const setup = await startingSetup(job);
  if (!(await fromEnvironment(job, workspace, head, setup))) await workspace.restore(head);
  // Git's first look at a new checkout fills its caches, and takes three times as long as later ones.
  await workspace.restore(head);
}

/** Has copies of the environment made in the background, for agents that are about to start. */
export async function stockEnvironment(job: Job, count: number): Promise<void> {
  const { environments } = job.engine;
  const key = environments.find((await startingSetup(job)).keys);
  if (key) environments.stock(key, count);
}
