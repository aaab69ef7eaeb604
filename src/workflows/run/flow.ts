// Moving a run from stage to stage, with the records that go with each move.

import { asProse, type StopReason } from '../../domain/event.ts';
import type { Pipeline, RunTask } from '../../domain/flow.ts';
import { hashOf } from '../../domain/hash.ts';
import type { Person } from '../../domain/person.ts';
import type { RunRecord } from '../../domain/record.ts';
import type { Run } from '../../domain/run.ts';
import type { Needs } from '../../engine/context.ts';
import { type Refused, refuse } from '../../engine/errors.ts';
import { type Done, type Rejected, rejected } from '../../engine/result.ts';
import type { RunUpdate } from '../../engine/run-writer.ts';
import { nextTasks, type TaskState } from '../../pipeline/schedule.ts';
import type { Stage, TeamState } from '../../pipeline/state.ts';
import { cancel, resume, transition } from '../../pipeline/transition.ts';
import { renderHandoff } from '../../plan/handoff.ts';
import type { AgentReturn } from '../../plan/return.ts';
import { handoffsFolder, requestPath, statePath } from '../../steps/records/paths.ts';
import type { Tx } from '../../store/store.ts';

type Move = {
  to: Stage | 'complete' | 'failed';
  reason: string;
  /** The returns of the stage that ends, and the bot's own lines, for the handoff. */
  results: AgentReturn[];
  files: string[];
  remaining: string[];
  records?: RunRecord[];
  /** A resumed run is passing through a stage that has already written its handoff. */
  repeated?: boolean;
};

export function newPipeline(team: TeamState): Pipeline {
  return { kind: 'pipeline', team, tasks: [], acceptance: [], handoffs: [] };
}

export const fileRecord = (path: string, text: string): RunRecord => ({
  key: `${path}@${hashOf(text).slice(0, 12)}`,
  path,
  text,
});

export const stateRecord = (run: Run, team: TeamState) =>
  fileRecord(statePath(run.id), `${JSON.stringify(team, null, 2)}\n`);

/** What the state file has no field for, and a run that is recovered from its records has to know. */
export function requestRecord({ id, origin: { request, baseBranch } }: Run): RunRecord {
  const agent = request.kind === 'run' ? request.agent : undefined;
  return fileRecord(requestPath(id), `${JSON.stringify({ base: baseBranch, agent }, null, 2)}\n`);
}

export function handoffPath(run: Run, flow: Pipeline, stage: string): string {
  const stem = handoffsFolder(run.id) + stage;
  const visits = flow.handoffs.filter((path) => path.startsWith(stem)).length;
  return visits === 0 ? `${stem}.md` : `${stem}-${visits + 1}.md`;
}

/** The stage that the run is in, or was in when it stopped. */
export const lastStage = ({ team }: Pipeline) =>
  team.phase_history.findLast(({ phase }) => phase.startsWith('team-'))?.phase;

/** What a task is to the scheduler while no agent has it. */
export function idleState({ ended }: RunTask): TaskState {
  if (!ended) return 'waiting';
  return ended === 'completed' || ended === 'fixed' ? 'completed' : 'failed';
}

/** The state with its counters as they stand on entering a phase, which is when the state file is written. */
export function withCounts({ team, tasks, fixing }: Pipeline, entering: TeamState['phase']): TeamState {
  const states = Object.fromEntries(tasks.map((task) => [task.id, idleState(task)]));
  const starting = entering === 'team-exec' ? nextTasks(tasks, states, team.agent_count).length : 0;
  const execution = {
    ...team.execution,
    workers_active: fixing ? 1 : starting,
    tasks_total: tasks.length,
    tasks_completed: tasks.filter(({ ended }) => ended === 'completed').length,
    tasks_failed: tasks.filter(({ ended }) => ended && ended !== 'completed').length,
  };
  return { ...team, execution };
}

/** The handoff of the stage `from`, and the run's handoffs with it. */
export function handoffFor(run: Run, flow: Pipeline, from: TeamState['phase'], move: Move) {
  const { to, reason, results, files, remaining } = move;
  if (move.repeated) return { handoffs: flow.handoffs, records: [] };
  const path = handoffPath(run, flow, from);
  const handoff = renderHandoff({
    from,
    to,
    decided: [reason, ...results.flatMap((result) => result.decided)],
    rejected: results.flatMap((result) => result.rejected),
    risks: results.flatMap((result) => result.risks),
    files,
    remaining,
  });
  return { handoffs: [...flow.handoffs, path], records: [fileRecord(path, handoff)] };
}

export const logStage = (tx: Tx, run: Run, stage: string) => tx.log(run.id, 'A run entered a stage', { stage });

/** The handoff, the transition and the state file, as one update. Pure. */
export function transitionUpdate(run: Run, flow: Pipeline, move: Move, at: number): RunUpdate {
  const { to, reason, records = [] } = move;
  const before = withCounts(flow, to);
  const moved = transition(before, to, { reason, at: new Date(at).toISOString() });
  if (!moved.ok) throw new Error(moved.reason);

  const { handoffs, records: handoff } = handoffFor(run, flow, before.phase, move);
  return {
    flow: { ...flow, team: moved.state, handoffs, execHandedOff: undefined },
    more: async (tx) => logStage(tx, run, to),
    records: [...records, ...handoff, stateRecord(run, moved.state)],
  };
}

export const moveTo = (ctx: Needs<'run' | 'update'>, flow: Pipeline, move: Move): Promise<Done> =>
  ctx.update(transitionUpdate(ctx.run, flow, move, Date.now()));

/** Notes the rejection, so that the cancelled run asks what to change. */
export async function keepRejected(
  ctx: Needs<'run' | 'update'>,
  flow: Pipeline,
  reason: StopReason,
): Promise<Rejected> {
  await ctx.update({ flow: { ...flow, rejected: { reason, resumedAt: ctx.run.resumedAt } } });
  return rejected(reason);
}

/** What a cancel does to the state file. A failed run stays failed on its branch; only its unpushed work goes. */
export function cancelFlow(flow: Pipeline, reason: string, discard: boolean): Pipeline {
  const cancelled = cancel(withCounts(flow, 'cancelled'), { reason, discard, at: new Date().toISOString() });
  return cancelled.ok ? { ...flow, team: cancelled.state } : flow;
}

/** The transition map has one way back to an earlier stage that costs no fix round: cancel, then resume. */
export function restartAt(team: TeamState, stage: 'team-plan' | 'team-exec', reason: string) {
  const why = { reason, at: new Date().toISOString() };
  const cancelled = cancel(team, { ...why, discard: false });
  return cancelled.ok ? resume(cancelled.state, stage, why) : cancelled;
}

export function resumeFlow(flow: Pipeline, by: Person): { ok: true; flow: Pipeline } | Refused {
  if (flow.team.phase === 'failed') return { ok: true, flow };
  // A run that was recovered from its records has been in team-exec, but on an approval that is lost.
  const latest = flow.team.phase_history.findLast(({ phase }) => phase === 'team-plan' || phase === 'team-exec');
  const stage = latest?.phase === 'team-exec' ? 'team-exec' : 'team-plan';
  const resumed = resume(withCounts(flow, stage), stage, {
    reason: `Resumed by ${by.name}`,
    at: new Date().toISOString(),
  });
  if (!resumed.ok) return refuse(asProse(resumed.reason));
  const execHandedOff = flow.execHandedOff || lastStage(flow) === 'team-verify';
  return { ok: true, flow: { ...flow, team: resumed.state, execHandedOff } };
}

export function withArtifacts(flow: Pipeline, artifacts: Partial<TeamState['artifacts']>): Pipeline {
  return { ...flow, team: { ...flow.team, artifacts: { ...flow.team.artifacts, ...artifacts } } };
}

export async function changedPaths({ repo, run }: Needs<'repo' | 'run'>): Promise<string[]> {
  return (await repo.changes(run.code.start.commit, run.code.head)).map(({ path }) => path);
}
