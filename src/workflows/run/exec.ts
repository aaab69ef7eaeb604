import type { Pipeline, RunTask } from '../../domain/flow.ts';
import type { Needs, StepContext } from '../../engine/context.ts';
import { done, type StepResult, waiting } from '../../engine/result.ts';
import { blockedTasks, nextTasks, type TaskState } from '../../pipeline/schedule.ts';
import { workspaceName } from '../../steps/agent/workspace.ts';
import { type DispatchContext, dispatchAgent } from '../../steps/dispatch/dispatch.ts';
import { mergeWork } from '../../steps/dispatch/merge.ts';
import { askHowToContinue, spentBudget } from '../../steps/dispatch/resume.ts';
import { type Returned, resolversOf, returnOf } from '../../steps/returns.ts';
import { changedPaths, idleState, moveTo } from './flow.ts';
import { taskPhaseId } from './specs.ts';

/** Merges a worker's return, whatever its status, once nobody is being asked about it. */
export async function mergeWorker(ctx: DispatchContext, step: StepResult<Returned>): Promise<StepResult<Returned>> {
  if (step.kind !== 'done') return step;
  const { result, stoppedBy } = step.value.outcome;
  const asks = result.status !== 'complete' && result.open_questions.length > 0 && !stoppedBy;
  const needsPerson = asks || spentBudget(step.value) || stoppedBy === 'refusal';
  return mergeWork(ctx, needsPerson ? await askHowToContinue(ctx, step.value, 'skip') : step);
}

/** team-exec: a task starts the moment that its dependencies are merged and a worker is free. */
export async function execStage(ctx: StepContext, flow: Pipeline): Promise<StepResult> {
  const tasks = flow.tasks.map((task) => ({ ...task }));
  const phaseOf = (task: RunTask) => taskPhaseId(ctx, task);
  const open = tasks.filter((task) => !task.ended);
  // A resolution goes in first, so that the next conflict in its files is resolved on top of it.
  const resolving = (task: RunTask) => Number(resolversOf(ctx, phaseOf(task)).length > 0);
  for (const task of open.toSorted((a, b) => resolving(b) - resolving(a))) {
    const returned = returnOf(ctx, phaseOf(task));
    const landed = await mergeWorker(ctx, returned ? done(returned) : waiting());
    if (landed.kind === 'rejected') return landed;
    if (landed.kind === 'done') task.ended = landed.value.outcome.result.status === 'complete' ? 'completed' : 'failed';
  }
  const merged = open.filter((task) => task.ended);
  const states = Object.fromEntries(tasks.map((task) => [task.id, stateOf(ctx, task)]));
  for (const task of blockedTasks(tasks, states)) task.ended = 'skipped';
  const current = { ...flow, tasks };
  if (open.some((task) => task.ended)) await ctx.update({ flow: current });

  for (const { worker, notes } of nextTasks(tasks, states, flow.team.agent_count)) {
    const started = worker && (await dispatchAgent(ctx, worker, { notes }));
    if (started?.kind === 'rejected') return started;
  }
  for (const task of merged) await ctx.repo.removeWorkspace(workspaceName(phaseOf(task)));
  if (open.some((task) => !task.ended)) return waiting();

  const failed = tasks.filter((task) => task.ended !== 'completed');
  return moveTo(ctx, current, {
    to: 'team-verify',
    reason: `${tasks.length - failed.length} of ${tasks.length} tasks are completed`,
    results: tasks.flatMap((task) => returnOf(ctx, phaseOf(task))?.outcome.result ?? []),
    files: await changedPaths(ctx),
    remaining: failed.map(({ id, ended, title }) => `${id} (${ended}): ${title}`),
    repeated: flow.execHandedOff,
  });
}

function stateOf(ctx: Needs<'run' | 'dispatches'>, task: RunTask): TaskState {
  const phaseId = taskPhaseId(ctx, task);
  const worker = ctx.dispatches.get(phaseId);
  if (task.ended || !worker) return idleState(task);
  return [worker, ...resolversOf(ctx, phaseId)].some(({ state }) => state.status === 'working') ? 'running' : 'held';
}
