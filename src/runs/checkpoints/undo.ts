import { type Checkpoint, getCheckpoint, releaseKey, type Shown } from '../../store/checkpoints.ts';
import { dispatchesOf } from '../../store/dispatches.ts';
import { postOnce } from '../../store/posts.ts';
import { insertRemark, remarksOf } from '../../store/remarks.ts';
import { type Run, wake } from '../../store/runs.ts';
import type { Tx } from '../../store/store.ts';
import type { Person } from '../../store/work.ts';
import { rejectionStopsWork, reopenRun } from '../commands/cancel.ts';
import { redraw } from './checkpoints.ts';

export const canUndo = ({ current, decision }: Checkpoint): boolean => current && decision?.choice === 'reject';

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
  if (!stops) await tellAgents(tx, checkpoint, by);
  const next = stops ? 'You will be asked again.' : await howToTryAgain(tx, run);
  const text = `${by.name} undid the rejection at ${checkpoint.ask.name}. ${next}`;
  await postOnce(tx, run, `undo:${checkpointId}`, { kind: 'notice', text, notify: false });
  tx.log(run.id, 'A rejection was undone', { checkpoint: checkpoint.ask.name, by: by.id });
  if (!stops || (run.status !== 'cancelled' && run.status !== 'rejected')) return undefined;
  const reopened = await reopenRun(tx, run, by);
  return reopened.ok ? undefined : reopened.reason;
}

function subjectsOf(shown: Shown): string[] {
  switch (shown.kind) {
    case 'mcp':
      return [shown.tool];
    case 'network':
      return shown.hosts;
    case 'destructive':
      return shown.files.map(({ path }) => path);
    case 'waiver':
      return [shown.command];
    default:
      return [];
  }
}

/** The rejection told an agent never to take that step, so it would not ask again by itself. */
async function tellAgents(tx: Tx, { runId, ask }: Checkpoint, by: Person): Promise<void> {
  const seq = (await remarksOf(tx.db, runId)).length + 1;
  const undoes = { checkpoint: ask.name, subjects: subjectsOf(ask.shown) };
  await insertRemark(tx, runId, { seq, by, at: Date.now(), text: '', files: [], undoes }, []);
}

async function howToTryAgain(tx: Tx, run: Run): Promise<string> {
  const asked = 'and you will be asked again if one tries that step.';
  if (run.status === 'cancelled') return `The agents are told when you press Resume, ${asked}`;
  const dispatches = await dispatchesOf(tx.db, run.id);
  return dispatches.some(({ state }) => state.at !== 'returned')
    ? `The agents at work are told, ${asked}`
    : 'No agent is at work. To have one try that step again, press Send back on the newest card, or reply if it asks a question. You will then be asked again.';
}
