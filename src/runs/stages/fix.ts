import { checkCommands } from '../../plan/checks.ts';
import type { Pipeline, RunTask } from '../../store/runs.ts';
import { dispatch } from '../dispatch/dispatch.ts';
import { judgeNotes } from '../dispatch/review.ts';
import type { Pass } from '../pass.ts';
import { landed } from './exec.ts';
import { changedPaths, handingOff, move } from './flow.ts';
import { fixSpec, workChangeNotes } from './specs.ts';

/** team-fix: one agent works off a round's defects, since they tend to share a cause. */
export async function fix(pass: Pass, flow: Pipeline): Promise<boolean> {
  const { attempt } = flow.team.fix_loop;
  const { defects: found = [], checks = [] } = flow.verify ?? {};
  // A task that never started is not mended here: it gets its own worker next.
  const skipped = flow.tasks.filter(({ ended }) => ended === 'skipped');
  const commandsOf = (tasks: Pipeline['tasks']) => checkCommands(tasks.flatMap((task) => task.done_when));
  const due = [...pass.run.origin.checks, ...commandsOf(flow.tasks.filter((task) => !skipped.includes(task)))];
  const early = commandsOf(skipped).filter((command) => !due.includes(command));
  const defects = found.filter(
    ({ task, check }) => !skipped.some(({ id }) => id === task) && !(check && early.includes(check)),
  );

  const notes = [...workChangeNotes(flow), ...judgeNotes('', await changedPaths(pass), checks)];
  const returned =
    defects.length > 0
      ? await dispatch(pass, fixSpec(pass, flow, defects), async () => ({ notes, attempt }))
      : undefined;
  if (defects.length > 0 && !(await landed(pass, returned))) return false;

  const fixed = { ...flow, tasks: flow.tasks.map(afterFix), fixing: false };
  const next = {
    to: skipped.length > 0 ? ('team-exec' as const) : ('team-verify' as const),
    reason: `Fix round ${attempt} ended ${returned?.outcome.result.status ?? 'with nothing to mend'}`,
    results: returned ? [returned.outcome.result] : [],
    files: await changedPaths(pass),
    remaining: skipped.map(({ id, title }) => `${id}: ${title}`),
  };
  if (flow.team.phase === 'team-fix') return move(pass, fixed, next);
  // A resumed run finishes its fix round in team-exec, which is where it re-enters.
  const { handoffs, records } = handingOff(pass.run, flow, 'team-fix', next);
  await pass.update({ state: { flow: { ...fixed, handoffs, execHandedOff: next.to === 'team-verify' } }, records });
  return true;
}

function afterFix(task: RunTask): RunTask {
  if (task.ended === 'skipped') return { ...task, ended: undefined };
  return task.ended === 'failed' ? { ...task, ended: 'mended' } : task;
}
