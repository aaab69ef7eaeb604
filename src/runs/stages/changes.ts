// A run's graph or work is sent back: by the button, or by a reply where it is rejected, blocked or failed.
import type { TeamState } from '../../pipeline/state.ts';
import { cancel, resume } from '../../pipeline/transition.ts';
import { oneLine, sentence } from '../../plan/format.ts';
import { renderTaskPlan } from '../../plan/run-files.ts';
import type { Pipeline, RunTask } from '../../store/runs.ts';
import type { Note, Person } from '../../store/work.ts';
import { QUESTION } from '../checkpoints/decide.ts';
import { askQuestion } from '../checkpoints/questions.ts';
import { dispatch, returnOf } from '../dispatch/dispatch.ts';
import { askInThread } from '../dispatch/go-on.ts';
import type { Pass, Update } from '../pass.ts';
import { judgesOf } from './ending.ts';
import { landed } from './exec.ts';
import { counted, fileRecord, lastStage, stateRecord } from './flow.ts';
import { taskInShort, taskPhaseId, workerSpec } from './specs.ts';

type ChangeRequest = { by: Person; text: string; notes: Note[] };

const plannerReturn = (pass: Pass) => returnOf(pass, `${pass.run.id}-plan`);

/** While a rejection keeps the run cancelled, it asks what to change. The reply resumes the run. */
export async function askForChanges(pass: Pass, flow: Pipeline): Promise<false> {
  if (flow.rejected?.resumedAt !== pass.run.state.resumedAt) return false;
  const isGraph = lastStage(flow) === 'team-prd';
  const kept = isGraph ? 'No worker has started.' : 'No code was pushed, and the work is kept.';
  const question = {
    reply: 'revise' as const,
    situation: `${sentence(flow.rejected.reason)} ${kept}`,
    questions: [],
    offers: [],
  };
  const returned = isGraph ? plannerReturn(pass) : judgesOf(pass, flow.verify?.round ?? 0)[0];
  // A run that was picked up from git has a graph, and no planner.
  await (returned
    ? askInThread(pass, returned, question)
    : askQuestion(pass, `${QUESTION}graph revise`, undefined, question));
  return false;
}

/** Acts on a request for changes, if there is one. Its key is released with the update, so it is acted on once. */
export async function applyChangeRequest(pass: Pass, flow: Pipeline): Promise<boolean> {
  const { ask, decision } =
    pass.checkpoints.find(({ current, decision }) => current && decision?.choice === 'revise') ?? {};
  if (!ask || decision?.choice !== 'revise') return false;
  const notes =
    ask.shown.kind === 'question' ? [{ title: 'Why the work was not pushed', text: ask.shown.situation }] : [];
  const request = { by: decision.by, text: decision.text, notes };
  const { phase } = flow.team;
  const apply = phase === 'failed' ? reviseFailed : phase === 'team-plan' || phase === 'team-prd' ? replan : addTask;
  await pass.update({ ...apply(pass, flow, request), more: (tx) => pass.release(tx, ask.key) });
  return true;
}

/** The transition map has one way back to an earlier stage that costs no fix round: cancel, then resume. */
function reenter(flow: Pipeline, stage: 'team-plan' | 'team-exec', { by }: ChangeRequest): TeamState {
  const team = counted(flow, stage);
  if (team.phase === stage) return team;
  const why = { reason: `Sent back by ${by.name}`, at: new Date().toISOString() };
  const cancelled = cancel(team, { ...why, discard: false });
  const resumed = cancelled.ok ? resume(cancelled.state, stage, why) : cancelled;
  if (!resumed.ok) throw new Error(resumed.reason);
  return resumed.state;
}

function replan(pass: Pass, flow: Pipeline, request: ChangeRequest): Update {
  const change = { by: request.by, text: request.text, afterReturn: plannerReturn(pass)?.outcome.n ?? 0 };
  const blank = { ...flow, tasks: [], acceptance: [], graphChanges: [...(flow.graphChanges ?? []), change] };
  const artifacts = { plan_path: null, prd_path: null, verify_report_path: null };
  const team = { ...reenter(blank, 'team-plan', request), artifacts };
  return { state: { flow: { ...blank, team } }, records: [stateRecord(pass.run, team)] };
}

function changeTask(pass: Pass, flow: Pipeline, { by, text, notes }: ChangeRequest): RunTask {
  const isTaken = (id: string) =>
    flow.tasks.some((task) => task.id.toLowerCase() === id) || pass.dispatches.has(taskPhaseId(pass, { id }));
  let n = flow.tasks.length + 1;
  while (isTaken(`change-${n}`)) n++;
  const task = {
    id: `change-${n}`,
    title: `Make the changes that ${by.name} asked for`,
    done_when: [`This request is met: ${oneLine(text)}`],
    files: [],
    depends_on: [],
  };
  return { ...task, notes, request: { by: by.name, text }, worker: workerSpec(pass, flow, task) };
}

/** The request becomes one more task, and the whole is verified again. */
function addTask(pass: Pass, flow: Pipeline, request: ChangeRequest): Update {
  const tasks = [...flow.tasks, changeTask(pass, flow, request)];
  const team = reenter({ ...flow, tasks }, 'team-exec', request);
  return {
    state: { flow: { ...flow, tasks, team, execHandedOff: undefined } },
    records: [
      fileRecord(pass.run.origin.planPath, renderTaskPlan(taskInShort(flow), tasks)),
      stateRecord(pass.run, team),
    ],
  };
}

/** No stage follows `failed`, so one agent changes the kept work, and a person decides on it as before. */
function reviseFailed(pass: Pass, flow: Pipeline, request: ChangeRequest): Update {
  const why = { title: 'Why the run failed', text: flow.team.fix_loop.last_failure_reason ?? '' };
  return {
    state: { flow: { ...flow, revision: changeTask(pass, flow, { ...request, notes: [why, ...request.notes] }) } },
  };
}

/** The run is live while that agent works, so that it counts as open and can be cancelled. */
export async function finishRevision(pass: Pass, flow: Pipeline, { worker, notes }: RunTask): Promise<boolean> {
  if (worker && !(await landed(pass, await dispatch(pass, worker, async () => ({ notes }))))) return false;
  const reason = flow.team.fix_loop.last_failure_reason ?? undefined;
  await pass.update({ status: 'failed', state: { flow: { ...flow, revision: undefined }, reason } });
  return true;
}
