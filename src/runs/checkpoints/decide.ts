// What people's clicks and replies do. They only store a decision; the run's next pass acts on it.
import {
  type Ask,
  type Checkpoint,
  type Choice,
  checkpointsOf,
  type Decision,
  getCheckpoint,
  hostsShown,
  storeDecision,
} from '../../store/checkpoints.ts';
import { allowHostsAlways } from '../../store/preferences.ts';
import { addRecords } from '../../store/records.ts';
import { type Run, wake } from '../../store/runs.ts';
import type { Tx } from '../../store/store.ts';
import type { Person } from '../../store/work.ts';
import { reopenRun } from '../commands/cancel.ts';
import { RECORDS_TROUBLE } from '../push/publish.ts';
import { shareAnswer } from './answers.ts';
import { byline, redraw, refreshAnswers } from './checkpoints.ts';

const MAX_ANSWER_CHARS = 40_000;

/** A question's key is this, then the key of the progress entry that its answer is written under, then a space. */
export const QUESTION = 'question:';

export function choicesFor({ shown }: Ask): Choice['choice'][] {
  switch (shown.kind) {
    case 'spec': {
      const doubts = shown.proposals.length === 1 ? shown.proposals[0]?.doubts : undefined;
      // Only a task graph's own card has limits beside specs that depend on each other.
      const isGraph = shown.limits && shown.proposals.every(({ after }) => after);
      return [
        'approve',
        ...(isGraph ? (['revise'] as const) : []),
        'reject',
        ...(hostsShown(shown).length > 0 ? (['always'] as const) : []),
        ...(doubts ? (['edit'] as const) : []),
        ...(doubts?.doneWhenInferred ? (['draft'] as const) : []),
      ];
    }
    case 'commit':
    case 'result':
      return ['approve', 'revise', 'reject'];
    case 'network':
      return ['approve', 'reject', 'always'];
    case 'question':
      return shown.reply === 'revise' ? ['revise', ...shown.offers] : shown.offers;
    case 'trouble':
      return ['retry'];
    default:
      return ['approve', 'reject'];
  }
}

export async function decide(
  tx: Tx,
  checkpointId: string,
  decision: Decision,
): Promise<{ ok: true } | { ok: false; reason: string }> {
  const checkpoint = await getCheckpoint(tx.db, checkpointId);
  const run = checkpoint && (await wake(tx, checkpoint.runId));
  if (!checkpoint || !run) return { ok: false, reason: 'This card belongs to a run that the bot no longer knows.' };
  const { ask } = checkpoint;
  const allowed = decision.choice === 'answer' ? takesReplies(checkpoint) : choicesFor(ask).includes(decision.choice);
  if (!allowed) return { ok: false, reason: `That is not one of the choices at ${ask.name}.` };
  if (!(await storeDecision(tx, checkpointId, decision))) {
    const first = (await getCheckpoint(tx.db, checkpointId))?.decision;
    const reason = first
      ? `${first.by.name} has already decided this (${first.choice}), and only the first decision counts.`
      : 'What this card showed no longer holds, so its buttons are dead. Use the newest card.';
    return { ok: false, reason };
  }

  tx.log(run.id, 'A checkpoint was decided', { checkpoint: ask.name, choice: decision.choice, by: decision.by.id });
  await redraw(tx, run, checkpointId);
  if (decision.choice === 'retry') await retryAll(tx, run, decision);
  if (decision.choice === 'always') {
    await allowHostsAlways(tx, run.origin.repository, hostsShown(ask.shown), decision.by.id);
  }
  if ('text' in decision && ask.shown.kind === 'question') {
    const entryKey = ask.key.slice(QUESTION.length, ask.key.lastIndexOf(' '));
    const title = ask.shown.reply === 'revise' ? 'Changes requested' : 'Answer';
    const part = { title, lines: [`From ${byline(decision)}: ${decision.text}`] };
    await addRecords(tx, run.id, [{ key: `answer-${checkpointId}`, entryKey, part }]);
  }
  if (await shareAnswer(tx, { ...checkpoint, decision })) await refreshAnswers(tx, run);
  return decision.choice === 'revise' && run.status !== 'live' ? reopenRun(tx, run, decision.by) : { ok: true };
}

/** One fault can stop several agents and the push of records, each with a card. One click retries them all. */
async function retryAll(tx: Tx, run: Run, decision: Decision): Promise<void> {
  for (const { id, ask, current } of await checkpointsOf(tx.db, run.id)) {
    if (!current || !choicesFor(ask).includes('retry')) continue;
    if (await storeDecision(tx, id, decision)) await redraw(tx, run, id);
    if (ask.key === RECORDS_TROUBLE) tx.enqueue('publish', run.id);
  }
}

const replyOf = ({ ask: { shown } }: Checkpoint) => (shown.kind === 'question' ? shown.reply : 'none');
const labelOf = ({ ask: { shown } }: Checkpoint) => (shown.kind === 'question' ? shown.label : '');
const takesReplies = (checkpoint: Checkpoint) => replyOf(checkpoint) !== 'none';

/** Gives a reply to the question that it answers. Where that is unclear it asks, and never guesses. */
export async function answer(
  tx: Tx,
  runId: string,
  by: Person,
  text: string,
): Promise<{ ok: true } | { ok: false; reason?: string }> {
  const open = (await checkpointsOf(tx.db, runId)).filter((asked) => asked.status === 'open' && takesReplies(asked));
  if (open.length === 0 || !text.trim()) return { ok: false };
  if (text.length > MAX_ANSWER_CHARS) {
    return { ok: false, reason: `An answer may have ${MAX_ANSWER_CHARS} characters. Put the rest in the repository.` };
  }
  const [prefix = '', label] = /^\s*(Q\d+)\b[\s:.,)-]*(?=\S)/i.exec(text) ?? [];
  const named = open.find((asked) => labelOf(asked) === label?.toUpperCase());
  const blocking = open.filter((asked) => replyOf(asked) !== 'record');
  const meant = named ? [named] : blocking.length > 0 ? blocking : open;
  const [only] = meant;
  if (!only || meant.length > 1) {
    const labels = meant.map(labelOf).join(' or ');
    return {
      ok: false,
      reason: `Several questions are open. Reply again, starting with ${labels}, to say which you answer.`,
    };
  }
  const choice = replyOf(only) === 'revise' ? 'revise' : 'answer';
  return decide(tx, only.id, { choice, text: named ? text.slice(prefix.length) : text, by, at: Date.now() });
}
