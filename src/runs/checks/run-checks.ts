// Runs check commands on a commit, in a workspace that no agent has had, and remembers their results.
import { findCheckResult, forgetCheckResults, type LoggedResult, saveCheckResult } from '../../store/check-results.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { hashOf } from '../hash.ts';
import { type Job, settingsFor } from '../job.ts';
import { inSlot, report, supervise } from './command.ts';
import { startingSetup, withStartingSetup } from './environment.ts';
import { prepareFreshClone } from './fresh-clone.ts';
import { setupAt } from './setup.ts';

/**
 * A `deciding` result may go on the `before_commit` card. A `quick` check reuses the prepared environment, and only its
 * pass counts: a failure is confirmed in the deciding way.
 */
export type CheckMode = 'deciding' | 'quick';

/** A failure is cached only under `attempt`, so a new attempt runs again. So is a pass, where it must be `fresh`. */
export type CheckRequest = { commit: string; commands: string[]; attempt: string; mode: CheckMode; fresh?: boolean };

type Save = (result: LoggedResult, mode: CheckMode) => Promise<void>;

/** Successful checks are cached by the code, its base and all that the operator has set for them. */
export async function resultsOf(job: Job, request: CheckRequest): Promise<LoggedResult[]> {
  const { engine, run, repo, signal } = job;
  const { commit, commands, attempt, mode, fresh } = request;
  if (commands.length === 0) return [];
  const { remote, env, services } = settingsFor(job);
  const [code, setup] = await Promise.all([repo.codeTree(commit), setupAt(job, commit)]);
  const inputs = hashOf(remote.url, code, run.state.start.base, setup.commands, env, services);
  const keysOf = (command: string) => {
    const [deciding, quick] = [hashOf(inputs, command, 'deciding'), hashOf(inputs, command, 'quick')];
    return { deciding, quick, attempt: hashOf(deciding, run.id, attempt) };
  };

  const results = new Map<string, LoggedResult>();
  for (const command of commands) {
    const keys = keysOf(command);
    const passes = fresh ? [] : [keys.deciding, keys[mode]];
    const known = await findCheckResult(engine.store.db, [keys.attempt, ...passes]);
    if (known) results.set(command, known);
  }
  const pending = () => commands.filter((command) => !results.has(command));
  const save: Save = async (result, how) => {
    const keys = keysOf(result.command);
    await job.write(async (tx) => {
      await saveCheckResult(tx, run.id, result.passed && !fresh ? keys[how] : keys.attempt, result);
      // The same code has now failed, so an earlier pass may no longer be shown for it.
      if (!result.passed) await forgetCheckResults(tx, [keys.deciding, keys.quick]);
    });
    results.set(result.command, result);
  };

  if (pending().length > 0) {
    await job.show(`Waiting to check: ${pending()[0]}`);
    await inSlot(engine.checks, signal, (release) =>
      inCheckWorkspace(job, async (workspace) => {
        const head = await repo.candidate(run.state.start, commit);
        if (mode === 'quick') await runQuickly(job, workspace, head, pending(), save, release);
        while (pending().length > 0) await runDeciding(job, workspace, head, pending(), save, release);
      }),
    );
    await job.show(undefined);
  }
  return commands.flatMap((command) => results.get(command) ?? []);
}

async function runOne(job: Job, workspace: Workspace, command: string, onIdle: () => void) {
  await job.show(`Checking: ${command}`);
  const { options, judge } = await supervise(job, [command], onIdle);
  const result = await workspace.run(command, options);
  await workspace.endSession();
  return { failure: await judge(command, result), passed: { command, passed: true, output: '', ms: result.ms } };
}

async function runQuickly(
  job: Job,
  workspace: Workspace,
  head: string,
  commands: string[],
  save: Save,
  onIdle: () => void,
) {
  const [start, wanted] = await Promise.all([startingSetup(job), setupAt(job, head)]);
  if (!start.isShared || wanted.key !== start.key || (await withStartingSetup(job, workspace, head, start))) return;
  for (const command of commands) {
    const { failure, passed } = await runOne(job, workspace, command, onIdle);
    if (!failure) await save(passed, 'quick');
    if (workspace.isLost) return;
  }
}

/** Each check starts from what setup left. Returns early, to be called again, when a command has to start over. */
async function runDeciding(
  job: Job,
  workspace: Workspace,
  head: string,
  commands: string[],
  save: Save,
  onIdle: () => void,
) {
  const { failure: broken, reused } = await prepareFreshClone(job, workspace, head);
  if (broken) {
    const failed = await report(job, broken);
    const output = `Setup failed at \`${failed.command}\`:\n${failed.output}`;
    for (const command of commands) await save({ ...failed, command, neverRan: true, output }, 'deciding');
    return;
  }
  const reset = commands.length > 1 ? await workspace.preserve(job.signal) : undefined;
  for (const [index, command] of commands.entries()) {
    if (index > 0) await reset?.();
    const { failure, passed } = await runOne(job, workspace, command, onIdle);
    if (failure === 'again') return;
    const result = failure ? { ...(await report(job, failure)), log: failure.log } : passed;
    await save(reused.length > 0 ? { ...result, reusedSetup: reused } : result, 'deciding');
    if (workspace.isLost) return;
  }
}

const busy = new Set<string>();

/** Names are used again, since tests may name a database after their workspace. */
async function inCheckWorkspace({ run, repo, engine }: Job, body: (workspace: Workspace) => Promise<void>) {
  let n = 1;
  while (busy.has(`${run.id}/${n}`)) n++;
  busy.add(`${run.id}/${n}`);
  const workspace = repo.workspaceNamed(`checks-${n}`, 'check');
  try {
    await body(workspace);
  } finally {
    await workspace.endSession();
    // Nobody has to wait for a large tree to be deleted. What is left goes with the run's folder.
    workspace.remove().catch((err: unknown) => engine.log.debug({ err }, 'A check workspace was not removed'));
    busy.delete(`${run.id}/${n}`);
  }
}
