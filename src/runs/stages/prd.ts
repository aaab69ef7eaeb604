import { asCriteria, checkCommands } from '../../plan/checks.ts';
import { renderPrd } from '../../plan/run-files.ts';
import type { Pipeline } from '../../store/runs.ts';
import { askToDispatch } from '../checkpoints/gate.ts';
import { stockEnvironment } from '../checks/environment.ts';
import { dispatch, returnOf } from '../dispatch/dispatch.ts';
import { completed } from '../dispatch/go-on.ts';
import { limitsFrom } from '../dispatch/specs.ts';
import { approves } from '../job.ts';
import type { Pass } from '../pass.ts';
import { runFile } from '../repository/starting-point.ts';
import { fileRecord, handoffPath, move, withArtifacts } from './flow.ts';
import { analystSpec, criteriaOf, graphChangeNotes, wholeSpec, workerSpec } from './specs.ts';

export const LATER_AGENTS = ['verifier', 'code-reviewer', 'security-reviewer', 'debugger', 'executor'];

/** team-prd: ends when the criteria are explicit, and a person has approved the graph with every worker's spec. */
export async function prd(pass: Pass, flow: Pipeline): Promise<boolean> {
  if (!flow.team.artifacts.prd_path) return writePrd(pass, flow);
  if (flow.tasks.some((task) => !task.worker)) {
    const handedOff = { ...flow, handoffs: [...flow.handoffs, handoffPath(pass.run, flow, 'team-prd')] };
    const tasks = flow.tasks.map((task) => ({ ...task, worker: workerSpec(pass, handedOff, task) }));
    await pass.update({ state: { flow: { ...flow, tasks } } });
    return true;
  }

  const agents = [...LATER_AGENTS, ...(pass.run.origin.request.autoApprove ? ['reviewer'] : [])];
  const proposals = flow.tasks.flatMap((task) => task.worker ?? []);
  const more = { checks: criteriaOf(pass, flow).commands, attempts: flow.team.fix_loop.max_attempts };
  // The agent that resolves a task's merge conflict gets that task's budget.
  const limits = limitsFrom(agents, [wholeSpec(pass, flow).spec, ...proposals.map(({ spec }) => spec)], more);
  const decision = await askToDispatch(pass, { proposals, limits, warnings: [] });
  if (!decision) {
    // One for each worker that starts at once, and one for the first of their checks.
    await stockEnvironment(pass, Math.min(proposals.length, flow.team.agent_count) + 1);
    return false;
  }
  if (decision.choice === 'reject') {
    const reason = `${decision.by.name} rejected the task graph`;
    await pass.update({ state: { flow: { ...flow, rejected: { reason, resumedAt: pass.run.state.resumedAt } } } });
    return pass.stop(reason);
  }
  if (!approves(decision)) return false;

  const analysed = returnOf(pass, analystSpec(pass, flow).spec.phase_id);
  return move(pass, flow, {
    to: 'team-exec',
    reason: `${decision.by.name} approved the task graph and its criteria`,
    results: analysed ? [analysed.outcome.result] : [],
    files: [flow.team.artifacts.prd_path],
    remaining: flow.acceptance,
  });
}

/** The analyst is spared only when every task has a check, and the planner was sure of the scope. */
function needsAnalyst(pass: Pass, flow: Pipeline): boolean {
  const doubts = returnOf(pass, `${pass.run.id}-plan`)?.outcome.result.open_questions ?? [];
  return doubts.length > 0 || flow.tasks.some((task) => checkCommands(task.done_when).length === 0);
}

async function writePrd(pass: Pass, flow: Pipeline): Promise<boolean> {
  let acceptance = flow.tasks.flatMap((task) => task.done_when);
  let outOfScope: string[] = [];
  if (needsAnalyst(pass, flow)) {
    const terms = async () => ({ notes: graphChangeNotes(flow) });
    const analysed = await completed(pass, await dispatch(pass, analystSpec(pass, flow), terms));
    if (!analysed) return false;
    ({ acceptance = acceptance, out_of_scope: outOfScope = [] } = analysed.outcome.result);
  }
  acceptance = asCriteria(acceptance);
  const prd_path = runFile(pass.run.id, 'prd.md');
  await pass.update({
    state: { flow: withArtifacts({ ...flow, acceptance }, { prd_path }) },
    records: [fileRecord(prd_path, renderPrd({ task: flow.team.task, acceptance, outOfScope }))],
  });
  return true;
}
