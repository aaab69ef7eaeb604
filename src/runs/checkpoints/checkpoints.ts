import { type Ask, type Checkpoint, checkpointsOf, insertCheckpoint, saveAnswers } from '../../store/checkpoints.ts';
import { post, touchCard } from '../../store/posts.ts';
import type { Run } from '../../store/runs.ts';
import type { Tx } from '../../store/store.ts';
import { hashOf } from '../hash.ts';
import { showsAnswers, withAnswers } from './answers.ts';

/** A run's first checkpoint is `quiet`: the channel card shows it, and the thread gets it once it is decided. */
export async function raise(tx: Tx, run: Run, ask: Ask, quiet = false): Promise<Checkpoint> {
  const checkpoint = await insertCheckpoint(
    tx,
    run.id,
    await withAnswers(tx.db, run.id, ask),
    hashOf(ask.name, ask.about, ask.shown),
  );
  tx.log(run.id, 'A checkpoint was raised', { checkpoint: ask.name });
  await (quiet ? touchCard(tx, run, 'urgent') : redraw(tx, run, checkpoint.id));
  return checkpoint;
}

export async function redraw(tx: Tx, run: Run, id: string): Promise<void> {
  await touchCard(tx, run, 'urgent');
  await post(tx, run, `checkpoint:${id}`, { kind: 'checkpoint', id }, 'urgent');
}

/** Puts a new answer on the cards that are already open. */
export async function refreshAnswers(tx: Tx, run: Run): Promise<void> {
  for (const checkpoint of await checkpointsOf(tx.db, run.id)) {
    if (checkpoint.status !== 'open' || !showsAnswers(checkpoint.ask)) continue;
    await saveAnswers(tx, checkpoint, (await withAnswers(tx.db, run.id, checkpoint.ask)).answers);
    await redraw(tx, run, checkpoint.id);
  }
}

export const byline = ({ by, at }: { by: { id: string; name: string }; at: number }) =>
  `${by.name} (${by.id}) at ${new Date(at).toISOString().replace(/\.\d+/, '')}`;
