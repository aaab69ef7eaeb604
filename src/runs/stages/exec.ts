import { doomedTasks, nextTasks, type TaskState } from '../../pipeline/schedule.ts';
import type { Task } from '../../plan/return.ts';
import type { Pipeline } from '../../store/runs.ts';
import { askHowToGoOn, dispatch, type Returned, returnOf } from '../dispatch.ts';
import { merge } from '../merge.ts';
import type { Pass } from '../pass.ts';
import { workspaceName } from '../work/worker.ts';
import { changedPaths, move } from './flow.ts';
import { taskPhaseId } from './specs.ts';

/** Merges a worker's return, whatever its status, once nobody is being asked about it. */
export async function landed(pass: Pass, returned: Returned | undefined): Promise<boolean> {
  if (!returned) return false;
  const { status, open_questions } = returned.outcome.result;
  const asks = status !== 'complete' && open_questions.length > 0 && !returned.outcome.stoppedBy;
  if (asks && (await askHowToGoOn(pass, returned, ['skip'])) !== 'skip') return false;
  return merge(pass, returned);
}

/** team-exec: a task starts the moment that its dependencies are merged and a worker is free. */
export async function execute(pass: Pass, flow: Pipeline): Promise<boolean> {
  const ended = { ...flow.ended };
  const finished: string[] = [];
  for (const task of flow.tasks.filter(({ id }) => !ended[id])) {
    const returned = returnOf(pass, taskPhaseId(pass, task));
    if (!(await landed(pass, returned))) continue;
    ended[task.id] = returned?.outcome.result.status === 'complete' ? 'completed' : 'failed';
    finished.push(taskPhaseId(pass, task));
  }
  const states = Object.fromEntries(flow.tasks.map((task) => [task.id, stateOf(pass, ended, task)]));
  for (const task of doomedTasks(flow.tasks, states)) ended[task.id] = 'skipped';
  const current = { ...flow, ended };
  if (Object.keys(ended).length > Object.keys(flow.ended).length) await pass.update({ state: { flow: current } });

  for (const task of nextTasks(flow.tasks, states, flow.team.agent_count)) {
    const worker = flow.workers[task.id];
    if (worker) await dispatch(pass, worker);
  }
  for (const phaseId of finished) await pass.repo.removeWorkspace(workspaceName(phaseId));
  if (flow.tasks.some(({ id }) => !ended[id])) return false;

  const failed = flow.tasks.filter(({ id }) => ended[id] !== 'completed');
  return move(pass, current, {
    to: 'team-verify',
    reason: `${flow.tasks.length - failed.length} of ${flow.tasks.length} tasks are completed`,
    results: flow.tasks.flatMap((task) => returnOf(pass, taskPhaseId(pass, task))?.outcome.result ?? []),
    files: await changedPaths(pass),
    remaining: failed.map((task) => `${task.id} (${ended[task.id]}): ${task.title}`),
  });
}

function stateOf(pass: Pass, ended: Pipeline['ended'], task: Task): TaskState {
  const end = ended[task.id];
  if (end) return end === 'completed' || end === 'mended' ? 'completed' : 'failed';
  const phaseId = taskPhaseId(pass, task);
  const own = [...pass.dispatches].filter(([id]) => id === phaseId || id.startsWith(`${phaseId}-conflict`));
  if (own.length === 0) return 'waiting';
  return own.some(([, { state }]) => state.at === 'working') ? 'running' : 'held';
}
