import { type CheckpointPayload, hostsOf } from '../../domain/checkpoint.ts';
import type { Person } from '../../domain/person.ts';
import { isActive, type Run } from '../../domain/run.ts';
import { getCheckpoint } from '../../store/checkpoints.ts';
import { dispatchesOf } from '../../store/dispatches.ts';
import { wakeRun } from '../../store/runs.ts';
import { addSteeringMessage } from '../../store/steering.ts';
import type { Tx } from '../../store/store.ts';
import { releaseCheckpoint } from '../checkpoints.ts';
import { type CommandResult, refuse } from '../errors.ts';
import { canUndo, rejectionStopsWork } from '../policy.ts';
import { postNotice } from '../run-writer.ts';
import type { Engine } from '../workflow.ts';
import { reopenRun } from './cancel.ts';

/** Withdraws a rejection, so that its card is asked again. It approves nothing. */
export async function undoRejection(
  engine: Pick<Engine, 'workflows' | 'describe'>,
  tx: Tx,
  id: string,
  by: Person,
): Promise<CommandResult> {
  const runId = (await getCheckpoint(tx.db, id))?.runId;
  const run = runId === undefined ? undefined : await wakeRun(tx, runId);
  // Read again under the run's lock, so that two clicks undo once.
  const checkpoint = await getCheckpoint(tx.db, id);
  if (!run || !checkpoint || !canUndo(checkpoint) || ['complete', 'discarded'].includes(run.state.status)) {
    return refuse({ kind: 'nothing-to-undo' });
  }
  await releaseCheckpoint(tx, run, checkpoint);
  const { name, payload } = checkpoint.request;
  const stops = rejectionStopsWork(checkpoint);
  if (!stops) {
    // The rejection told an agent never to take that step, so it would not ask again by itself.
    const undoes = { checkpoint: name, subjects: subjectsOf(payload) };
    await addSteeringMessage(tx, run.id, { by, at: Date.now(), text: '', files: [], undoes });
  }
  const next = stops ? 'asked-again' : await whoIsTold(tx, run);
  await postNotice(tx, run, `undo:${id}`, { kind: 'rejection-undone', by: by.name, checkpoint: name, next });
  tx.log(run.id, 'A rejection was undone', { checkpoint: name, by: by.id });
  return stops && !isActive(run.state) ? reopenRun(engine, tx, run, by) : { ok: true };
}

function subjectsOf(payload: CheckpointPayload): string[] {
  if (payload.kind === 'mcp') return [payload.tool];
  if (payload.kind === 'destructive') return payload.files.map(({ path }) => path);
  return payload.kind === 'waiver' ? [payload.command] : hostsOf(payload);
}

async function whoIsTold(tx: Tx, run: Run) {
  if (run.state.status === 'cancelled') return 'on-resume';
  const dispatches = await dispatchesOf(tx.db, run.id);
  return dispatches.some(({ state }) => state.status !== 'returned') ? 'agents-told' : 'no-agent';
}
