import { type Ask, type Checkpoint, insertCheckpoint } from '../../store/checkpoints.ts';
import { post, touchCard } from '../../store/posts.ts';
import type { Run } from '../../store/runs.ts';
import type { Tx } from '../../store/store.ts';
import { hashOf } from '../hash.ts';

/** A run's first checkpoint is `quiet`: the channel card shows it, and the thread gets it once it is decided. */
export async function raise(tx: Tx, run: Run, ask: Ask, quiet = false): Promise<Checkpoint> {
  const checkpoint = await insertCheckpoint(tx, run.id, ask, hashOf(ask.name, ask.about, ask.shown));
  tx.log(run.id, 'A checkpoint was raised', { checkpoint: ask.name });
  await (quiet ? touchCard(tx, run, 'urgent') : redraw(tx, run, checkpoint.id));
  return checkpoint;
}

export async function redraw(tx: Tx, run: Run, id: string): Promise<void> {
  await touchCard(tx, run, 'urgent');
  await post(tx, run, `checkpoint:${id}`, { kind: 'checkpoint', id }, 'urgent');
}

export const byline = ({ by, at }: { by: { id: string; name: string }; at: number }) =>
  `${by.name} (${by.id}) at ${new Date(at).toISOString().replace(/\.\d+/, '')}`;
