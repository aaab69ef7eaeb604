import { type Checkpoint, getCheckpoint, releaseKey } from '../../store/checkpoints.ts';
import { postOnce } from '../../store/posts.ts';
import { wake } from '../../store/runs.ts';
import type { Tx } from '../../store/store.ts';
import type { Person } from '../../store/work.ts';
import { rejectionStopsWork, reopenRun } from '../commands/cancel.ts';
import { redraw } from './checkpoints.ts';

/** An MCP call and a checkpoint that an agent printed are asked afresh each time, so their rejection binds nothing. */
export const canUndo = ({ current, decision, ask }: Checkpoint): boolean =>
  current && decision?.choice === 'reject' && ask.shown.kind !== 'mcp' && ask.shown.kind !== 'named';

/** Withdraws a rejection, so that its card is asked again. It approves nothing. Gives the reason if it is too late. */
export async function undoReject(tx: Tx, checkpointId: string, by: Person): Promise<string | undefined> {
  const runId = (await getCheckpoint(tx.db, checkpointId))?.runId;
  const run = runId === undefined ? undefined : await wake(tx, runId);
  // Read again under the run's lock, so that two clicks undo once.
  const checkpoint = await getCheckpoint(tx.db, checkpointId);
  if (!run || !checkpoint || !canUndo(checkpoint) || run.status === 'complete' || run.status === 'discarded') {
    return "The run has moved on since that rejection, so there is nothing to undo. The run's card shows where it stands.";
  }
  await releaseKey(tx, checkpointId);
  await redraw(tx, run, checkpointId);
  const stops = rejectionStopsWork(checkpoint);
  const next = stops
    ? 'You will be asked again.'
    : 'You will be asked again if it comes up again. To have an agent try again, mention me here or send its work back.';
  const text = `${by.name} undid the rejection at ${checkpoint.ask.name}. ${next}`;
  await postOnce(tx, run, `undo:${checkpointId}`, { kind: 'notice', text, notify: false });
  tx.log(run.id, 'A rejection was undone', { checkpoint: checkpoint.ask.name, by: by.id });
  if (!stops || (run.status !== 'cancelled' && run.status !== 'rejected')) return undefined;
  const reopened = await reopenRun(tx, run, by);
  return reopened.ok ? undefined : reopened.reason;
}
