// Moving a run from stage to stage, with the records that go with each move.
import type { Stage, TeamState } from '../../pipeline/state.ts';
import { transition } from '../../pipeline/transition.ts';
import { renderHandoff } from '../../plan/handoff.ts';
import type { AgentReturn } from '../../plan/return.ts';
import type { RunRecord } from '../../store/records.ts';
import type { Pipeline, Run } from '../../store/runs.ts';
import { digest } from '../digest.ts';
import type { Pass, Update } from '../pass.ts';
import { handoffsFolder, statePath } from '../starting-point.ts';

export type Move = {
  to: Stage | 'complete' | 'failed';
  reason: string;
  /** The returns of the stage that ends, and the bot's own lines, for the handoff. */
  results: AgentReturn[];
  files: string[];
  remaining: string[];
  records?: RunRecord[];
};

export function newPipeline(team: TeamState): Pipeline {
  return { kind: 'pipeline', team, tasks: [], workers: {}, acceptance: [], ended: {}, handoffs: [] };
}

export const fileRecord = (path: string, text: string): RunRecord => ({
  key: `${path}@${digest(text).slice(0, 12)}`,
  path,
  text,
});

export const stateRecord = (run: Run, team: TeamState) =>
  fileRecord(statePath(run.id), `${JSON.stringify(team, null, 2)}\n`);

export function handoffPath(run: Run, flow: Pipeline, stage: string): string {
  const stem = handoffsFolder(run.id) + stage;
  const visits = flow.handoffs.filter((path) => path.startsWith(stem)).length;
  return visits === 0 ? `${stem}.md` : `${stem}-${visits + 1}.md`;
}

/** The handoff, the transition and the state file, as one update. Pure. */
export function moving(run: Run, flow: Pipeline, move: Move, at: number): Update {
  const { to, reason, results, files, remaining, records = [] } = move;
  const ended = Object.values(flow.ended);
  const tasks_completed = ended.filter((state) => state === 'completed').length;
  const counters = { tasks_total: flow.tasks.length, tasks_completed, tasks_failed: ended.length - tasks_completed };
  const before = { ...flow.team, execution: { ...flow.team.execution, ...counters } };
  const moved = transition(before, to, { reason, at: new Date(at).toISOString() });
  if (!moved.ok) throw new Error(moved.reason);

  const path = handoffPath(run, flow, before.phase);
  const handoff = renderHandoff({
    from: before.phase,
    to,
    decided: [reason, ...results.flatMap((result) => result.decided)],
    rejected: results.flatMap((result) => result.rejected),
    risks: results.flatMap((result) => result.risks),
    files,
    remaining,
  });
  return {
    status: to === 'complete' || to === 'failed' ? to : 'live',
    state: { flow: { ...flow, team: moved.state, handoffs: [...flow.handoffs, path] } },
    records: [...records, fileRecord(path, handoff), stateRecord(run, moved.state)],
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
