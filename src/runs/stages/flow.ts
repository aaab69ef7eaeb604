// Moving a run from stage to stage, with the records that go with each move.
import { nextTasks, type TaskState } from '../../pipeline/schedule.ts';
import type { Stage, TeamState } from '../../pipeline/state.ts';
import { transition } from '../../pipeline/transition.ts';
import { renderHandoff } from '../../plan/handoff.ts';
import type { AgentReturn } from '../../plan/return.ts';
import type { RunRecord } from '../../store/records.ts';
import type { Pipeline, Run, RunTask } from '../../store/runs.ts';
import { hashOf } from '../hash.ts';
import type { Pass, Update } from '../pass.ts';
import { handoffsFolder, requestPath, statePath } from '../repository/starting-point.ts';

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

/** What the state file has no field for, and a run that is picked up from its branch has to know. */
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
export function restingState({ ended }: RunTask): TaskState {
  if (!ended) return 'waiting';
  return ended === 'completed' || ended === 'mended' ? 'completed' : 'failed';
}

/** The state with its counters as they stand on entering a phase, which is when the state file is written. */
export function counted({ team, tasks, fixing }: Pipeline, entering: TeamState['phase']): TeamState {
  const states = Object.fromEntries(tasks.map((task) => [task.id, restingState(task)]));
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
export function handingOff(run: Run, flow: Pipeline, from: TeamState['phase'], move: Move) {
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

/** The handoff, the transition and the state file, as one update. Pure. */
export function moving(run: Run, flow: Pipeline, move: Move, at: number): Update {
  const { to, reason, records = [] } = move;
  const before = counted(flow, to);
  const moved = transition(before, to, { reason, at: new Date(at).toISOString() });
  if (!moved.ok) throw new Error(moved.reason);

  const { handoffs, records: handoff } = handingOff(run, flow, before.phase, move);
  return {
    status: to === 'complete' || to === 'failed' ? to : 'live',
    state: { flow: { ...flow, team: moved.state, handoffs, execHandedOff: undefined } },
    records: [...records, ...handoff, stateRecord(run, moved.state)],
  };
}

export async function move(pass: Pass, flow: Pipeline, how: Move): Promise<true> {
  await pass.update(moving(pass.run, flow, how, Date.now()));
  return true;
}

export function withArtifacts(flow: Pipeline, artifacts: Partial<TeamState['artifacts']>): Pipeline {
  return { ...flow, team: { ...flow.team, artifacts: { ...flow.team.artifacts, ...artifacts } } };
}

export async function changedPaths({ repo, run }: Pass): Promise<string[]> {
  return (await repo.changes(run.state.start.commit, run.state.head)).map(({ path }) => path);
}
