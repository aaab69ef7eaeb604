import { blockedTasks, nextTasks, type TaskState } from '../../pipeline/schedule.ts';
import type { Pipeline, RunTask } from '../../store/runs.ts';
import { dispatch, type Returned, returnOf } from '../dispatch/dispatch.ts';
import { askHowToGoOn } from '../dispatch/go-on.ts';
import { merge, resolversOf } from '../dispatch/merge.ts';
import type { Pass } from '../pass.ts';
import { workspaceName } from '../work/agent-workspace.ts';
import { changedPaths, move, restingState } from './flow.ts';
import { taskPhaseId } from './specs.ts';

/** Merges a worker's return, whatever its status, once nobody is being asked about it. */
export async function landed(pass: Pass, returned: Returned | undefined): Promise<boolean> {
  if (!returned) return false;
  const { result, stoppedBy } = returned.outcome;
  const asks = result.status !== 'complete' && result.open_questions.length > 0 && !stoppedBy;
  const spent = stoppedBy === 'budget' || (result.status === 'partial' && returned.dispatch.meter.warned);
  const waits = asks || spent || stoppedBy === 'refusal';
  if (waits && (await askHowToGoOn(pass, returned, ['skip'])) !== 'skip') return false;
  return merge(pass, returned);
}

/** team-exec: a task starts the moment that its dependencies are merged and a worker is free. */
export async function execute(pass: Pass, flow: Pipeline): Promise<boolean> {
  const tasks = flow.tasks.map((task) => ({ ...task }));
  const phaseOf = (task: RunTask) => taskPhaseId(pass, task);
  const open = tasks.filter((task) => !task.ended);
  // A resolution goes in first, so that the next conflict in its files is resolved on top of it.
  const resolving = (task: RunTask) => Number(resolversOf(pass, phaseOf(task)).length > 0);
  for (const task of open.toSorted((a, b) => resolving(b) - resolving(a))) {
    const returned = returnOf(pass, phaseOf(task));
    if (!(await landed(pass, returned))) continue;
    task.ended = returned?.outcome.result.status === 'complete' ? 'completed' : 'failed';
  }
  const merged = open.filter((task) => task.ended);
  const states = Object.fromEntries(tasks.map((task) => [task.id, stateOf(pass, task)]));
  for (const task of blockedTasks(tasks, states)) task.ended = 'skipped';
  const current = { ...flow, tasks };
  if (open.some((task) => task.ended)) await pass.update({ state: { flow: current } });

  for (const { worker, notes } of nextTasks(tasks, states, flow.team.agent_count)) {
    if (worker) await dispatch(pass, worker, async () => ({ notes }));
  }
  for (const task of merged) await pass.repo.removeWorkspace(workspaceName(phaseOf(task)));
  if (open.some((task) => !task.ended)) return false;

  const failed = tasks.filter((task) => task.ended !== 'completed');
  return move(pass, current, {
    to: 'team-verify',
    reason: `${tasks.length - failed.length} of ${tasks.length} tasks are completed`,
    results: tasks.flatMap((task) => returnOf(pass, phaseOf(task))?.outcome.result ?? []),
    files: await changedPaths(pass),
    remaining: failed.map(({ id, ended, title }) => `${id} (${ended}): ${title}`),
    repeated: flow.execHandedOff,
  });
}

function stateOf(pass: Pass, task: RunTask): TaskState {
  const phaseId = taskPhaseId(pass, task);
  const worker = pass.dispatches.get(phaseId);
  if (task.ended || !worker) return restingState(task);
  return [worker, ...resolversOf(pass, phaseId)].some(({ state }) => state.at === 'working') ? 'running' : 'held';
}
