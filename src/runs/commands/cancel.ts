import { cancel, resume } from '../../pipeline/transition.ts';
import { sentence } from '../../plan/format.ts';
import { type Checkpoint, checkpointsOf, releaseKey } from '../../store/checkpoints.ts';
import { dispatchesOf, saveDispatch } from '../../store/dispatches.ts';
import { raiseEpochs } from '../../store/epochs.ts';
import { joinLine } from '../../store/line.ts';
import { postOnce } from '../../store/posts.ts';
import { addRecords, recordKeys } from '../../store/records.ts';
import { type Cancellation, type Run, saveRun, wake, wantCancel } from '../../store/runs.ts';
import type { Tx } from '../../store/store.ts';
import type { Person } from '../../store/work.ts';
import { redraw } from '../checkpoints/checkpoints.ts';
import { RECORDS_TROUBLE } from '../push/publish.ts';
import { counted, lastStage, stateRecord } from '../stages/flow.ts';

type Done = { ok: true; note?: string } | { ok: false; reason: string };

const refuse = (reason: string): Done => ({ ok: false, reason });

/** Takes effect in this transaction: every job of the run is shut out, and every open card is dead. */
export async function cancelRun(tx: Tx, runId: string, asked: Cancellation & { resumedAt?: number }): Promise<Done> {
  const { reason, discard, resumedAt } = asked;
  const run = await wake(tx, runId);
  if (!run) return refuse(`There is no run ${runId}.`);
  if (resumedAt !== undefined && resumedAt !== run.state.resumedAt) {
    return refuse(`${runId} has been resumed since that button was drawn. Use the one on its card now.`);
  }
  const keepsWork = run.status === 'cancelled' || run.status === 'failed';
  if (run.status !== 'live' && !(keepsWork && discard)) {
    return refuse(`${runId} is already ${run.status}.${keepsWork ? ' Add --discard to drop its unpushed work.' : ''}`);
  }
  if (run.state.pushing) {
    await wantCancel(tx, runId, { reason, discard });
    return { ok: true, note: 'An approved push has begun, and will finish. Anything after it is cancelled.' };
  }

  await raiseEpochs(tx, runId);
  await wantCancel(tx, runId, undefined);
  for (const { id, status, ask } of await checkpointsOf(tx.db, runId)) {
    if (status !== 'open' || ask.key === RECORDS_TROUBLE) continue;
    await releaseKey(tx, id);
    await redraw(tx, run, id);
  }
  const { flow } = run.state;
  if (flow.kind === 'pipeline') {
    const cancelled = cancel(counted(flow, 'cancelled'), { reason, discard, at: new Date().toISOString() });
    // A failed run stays failed on its branch; only its unpushed work goes.
    if (cancelled.ok) flow.team = cancelled.state;
  }
  run.status = discard ? 'discarded' : 'cancelled';
  run.state = { ...run.state, reason, activity: undefined };
  const next = discard ? 'Its unpushed work is discarded.' : 'Its work is kept, and it can be resumed.';
  await announce(tx, run, `${sentence(reason)} ${next}`, true);
  return { ok: true };
}

export async function resumeRun(tx: Tx, runId: string, by: Person): Promise<Done> {
  const run = await wake(tx, runId);
  if (!run) return refuse(`There is no run ${runId}.`);
  if (run.status === 'discarded')
    return refuse(`${runId} was cancelled with --discard, so its work is gone. Start anew.`);
  if (run.status !== 'cancelled') return refuse(`Only a cancelled run can be resumed, and ${runId} is ${run.status}.`);
  return reopenRun(tx, run, by);
}

/** After any other rejection the agent is told, and goes on. */
export const rejectionStopsWork = ({ ask }: Checkpoint): boolean =>
  ['spec', 'commit', 'result', 'spending', 'question'].includes(ask.shown.kind);

/** Makes a stopped run live. The caller holds its row, and has made sure that there is room for it. */
export async function reopenRun(tx: Tx, run: Run, by: Person): Promise<Done> {
  const { id: runId } = run;
  const { flow } = run.state;
  const reason = `Resumed by ${by.name}`;
  if (flow.kind === 'pipeline' && flow.team.phase !== 'failed') {
    // A run that was picked up from its branch has been in team-exec, but on an approval that is lost.
    const latest = flow.team.phase_history.findLast(({ phase }) => phase === 'team-plan' || phase === 'team-exec');
    const stage = latest?.phase === 'team-exec' ? 'team-exec' : 'team-plan';
    const resumed = resume(counted(flow, stage), stage, { reason, at: new Date().toISOString() });
    if (!resumed.ok) return resumed;
    flow.execHandedOff ||= lastStage(flow) === 'team-verify';
    flow.team = resumed.state;
  }

  await raiseEpochs(tx, runId);
  // The rejection that stopped the run is asked again.
  for (const checkpoint of await checkpointsOf(tx.db, runId)) {
    if (!checkpoint.current || checkpoint.decision?.choice !== 'reject' || !rejectionStopsWork(checkpoint)) continue;
    await releaseKey(tx, checkpoint.id);
    await redraw(tx, run, checkpoint.id);
  }
  run.status = 'live';
  run.state = { ...run.state, reason: undefined, resumedAt: Date.now() };
  await announce(tx, run, `${reason}.`, false);
  for (const dispatch of await dispatchesOf(tx.db, runId)) {
    if (dispatch.state.at === 'returned') continue;
    await saveDispatch(tx, {
      ...dispatch,
      state: { at: 'working' },
      meter: { ...dispatch.meter, activity: undefined },
    });
    await joinLine(tx, dispatch);
  }
  return { ok: true };
}

async function announce(tx: Tx, run: Run, text: string, notify: boolean): Promise<void> {
  await saveRun(tx, run);
  tx.log(run.id, 'A run changed its status', { status: run.status, reason: run.state.reason });
  await postOnce(tx, run, `status:${run.status}:${run.state.resumedAt}`, { kind: 'notice', text, notify });
  const { flow } = run.state;
  // A run that nobody has approved leaves nothing on the remote.
  if (flow.kind === 'pipeline' && (await recordKeys(tx.db, run.id)).size > 0) {
    await addRecords(tx, run.id, [stateRecord(run, flow.team)]);
  }
}
