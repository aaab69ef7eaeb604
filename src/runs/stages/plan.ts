import { notices } from '../../agent/prompts/notices.ts';
import { asCriteria } from '../../plan/checks.ts';
import { renderTaskPlan } from '../../plan/run-files.ts';
import type { Pipeline } from '../../store/runs.ts';
import { askToDispatch } from '../checkpoints/gate.ts';
import { proveSetup } from '../checks/environment.ts';
import { dispatch } from '../dispatch/dispatch.ts';
import { completed, goOn } from '../dispatch/go-on.ts';
import { limitsFrom } from '../dispatch/specs.ts';
import type { Pass } from '../pass.ts';
import { fileRecord, move, requestRecord, stateRecord, withArtifacts } from './flow.ts';
import { graphChangeNotes, planningSpecs, taskInShort, taskPath } from './specs.ts';

/** team-plan: ends with a runnable task graph. The planner's worker has already sent back any that is not. */
export async function plan(pass: Pass, flow: Pipeline): Promise<boolean> {
  const { origin } = pass.run;
  if (flow.tasks.length > 0) {
    const reason = 'The task graph stands';
    return move(pass, flow, { to: 'team-prd', reason, results: [], files: [], remaining: [], repeated: true });
  }
  const [explorer, planner] = planningSpecs(pass, flow);
  const limits = { ...limitsFrom(['analyst'], [planner.spec], { checks: [], attempts: 1 }), criteria: [] };
  const decision = await askToDispatch(pass, { proposals: [explorer, planner], limits, warnings: [] });
  if (!decision) return false;
  if (decision.choice !== 'approve') return pass.stop(`${decision.by.name} rejected the planning`);

  if (pass.dispatches.size === 0) await proveSetup(pass);
  await pass.record([
    fileRecord(taskPath(pass), `# Task\n\n${flow.team.task}\n`),
    requestRecord(pass.run),
    stateRecord(pass.run, flow.team),
  ]);
  const explored = await dispatch(pass, explorer);
  // A map that is partly drawn still helps the planner.
  const partly = explored?.outcome.result.status === 'partial' && explored.outcome.result.open_questions.length === 0;
  if (!explored || !(partly || (await completed(pass, explored)))) return false;
  const returned = await dispatch(pass, planner, async () => ({ notes: graphChangeNotes(flow) }));
  const change = flow.graphChanges?.at(-1);
  if (returned && change && returned.outcome.n <= change.afterReturn) {
    await goOn(pass, returned, notices.graphSentBack(change.by.name, change.text));
    return false;
  }
  const planned = await completed(pass, returned);
  if (!planned) return false;

  const tasks = (planned.outcome.result.tasks ?? []).map((task) => ({
    ...task,
    done_when: asCriteria(task.done_when),
  }));
  return move(pass, withArtifacts({ ...flow, tasks }, { plan_path: origin.planPath }), {
    to: 'team-prd',
    reason: `The planner made ${tasks.length} ${tasks.length === 1 ? 'task' : 'tasks'}`,
    results: [explored.outcome.result, planned.outcome.result],
    files: [origin.planPath, ...tasks.flatMap((task) => task.files)],
    remaining: tasks.map((task) => `${task.id}: ${task.title}`),
    records: [fileRecord(origin.planPath, renderTaskPlan(taskInShort(flow), tasks))],
  });
}
