// What people give a run beside its specs: steering, answers and files.
import type { Db } from './schema.ts';
import type { Tx } from './store.ts';
import type { Person } from './work.ts';

export type Attached = { id: string; name: string; kind: 'image' | 'text'; bytes: number };

export type ImageType = 'image/png' | 'image/jpeg' | 'image/gif' | 'image/webp';

/** A file as the model is sent it. Journals hold only its id. */
export type FileBlock =
  { type: 'text'; text: string } | { type: 'image'; source: { type: 'base64'; media_type: ImageType; data: string } };

export type Attachment = { file: Attached; block: FileBlock };

/** Numbered from 1 within a run. With no text, it only carries the files of a task or an answer. */
export type Remark = {
  seq: number;
  by: Person;
  at: number;
  text: string;
  files: Attached[];
  /** Set when the text is an answer. `alreadyTold` is the phase id of an agent that was sent back to work with it. */
  answers?: { questions: string[]; alreadyTold?: string };
  /** Set when it withdraws a rejection. `subjects` are the tool, hosts, files or check that were rejected. */
  undoes?: { checkpoint: string; subjects: string[] };
};

/** Oldest first. */
export async function remarksOf(db: Db, runId: string, afterSeq = 0): Promise<Remark[]> {
  const query = db.selectFrom('remarks').select('body').where('run_id', '=', runId).where('seq', '>', afterSeq);
  return (await query.orderBy('seq').execute()).map(({ body }) => JSON.parse(body));
}

/** The caller holds the run's row. */
export async function insertRemark(tx: Tx, runId: string, remark: Remark, attachments: Attachment[]): Promise<void> {
  await tx.db
    .insertInto('remarks')
    .values({ run_id: runId, seq: remark.seq, body: JSON.stringify(remark) })
    .execute();
  for (const { file, block } of attachments) {
    await tx.db
      .insertInto('attachments')
      .values({ run_id: runId, id: file.id, block: JSON.stringify(block) })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
}

export async function fileBlock(db: Db, runId: string, id: string): Promise<FileBlock> {
  const query = db.selectFrom('attachments').select('block').where('run_id', '=', runId).where('id', '=', id);
  return JSON.parse((await query.executeTakeFirstOrThrow()).block);
}
