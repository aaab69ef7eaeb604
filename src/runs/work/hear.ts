import { notices } from '../../agent/prompts/notices.ts';
import type { Dispatch } from '../../store/dispatches.ts';
import { type Remark, remarksOf } from '../../store/remarks.ts';
import type { Db } from '../../store/schema.ts';
import type { Entry } from './transcript.ts';
import type { Worker } from './worker.ts';

export const unheard = (db: Db, { runId, meter }: Dispatch): Promise<Remark[]> => remarksOf(db, runId, meter.heard);

function entriesOf({ by, text, files, answers, undoes }: Remark, phaseId: string): Entry[] {
  if (undoes) return [{ kind: 'say', text: notices.rejectionUndone(by.name, undoes.checkpoint, undoes.subjects) }];
  if (answers?.alreadyTold === phaseId) return [];
  if (answers) return [{ kind: 'say', text: notices.answeredForRun(by.name, answers.questions, text) }];
  const attached = files.flatMap(({ id, name }): Entry[] => [
    { kind: 'say', text: notices.attached(by.name, name) },
    { kind: 'file', id },
  ]);
  return text ? [...attached, { kind: 'say', text: notices.steered(by.name, text) }] : attached;
}

/**
 * Tells the agent what people have said since it last heard; false when there is nothing. The words and the count of
 * them are stored together, so a restart neither drops nor repeats any.
 */
export async function hearRemarks(worker: Worker): Promise<boolean> {
  const remarks = await unheard(worker.engine.store.db, worker.dispatch);
  const last = remarks.at(-1);
  if (!last) return false;
  const news = remarks.flatMap((remark) => entriesOf(remark, worker.about.spec.phase_id));
  if (news.length > 0 && worker.transcript.reply) news.push({ kind: 'say', text: notices.crossedReturn() });
  await worker.record(news, { heard: last.seq });
  return news.length > 0;
}
