// An answer to one agent's question binds the whole run: every agent hears it, and the cards that approve work show it.
import { type Answer, type Ask, type Checkpoint, checkpointsOf } from '../../store/checkpoints.ts';
import { dispatchesOf } from '../../store/dispatches.ts';
import { insertRemark, remarksOf } from '../../store/remarks.ts';
import type { Db } from '../../store/schema.ts';
import type { Tx } from '../../store/store.ts';

/** Undefined for a request for changes, and for a reply where nothing was asked. */
function answerAt({ ask: { shown }, decision }: Pick<Checkpoint, 'ask' | 'decision'>) {
  if (shown.kind !== 'question' || decision?.choice !== 'answer') return undefined;
  if (shown.reply === 'revise' || shown.questions.length === 0) return undefined;
  const { by, at, text } = decision;
  return { questions: shown.questions, continuesAsker: shown.reply === 'continue', by, at, text };
}

export const showsAnswers = ({ shown }: Ask): boolean => ['spec', 'commit', 'result'].includes(shown.kind);

/** The run's answers so far, for a card that shows them. */
export async function withAnswers(db: Db, runId: string, ask: Ask): Promise<Ask> {
  if (!showsAnswers(ask)) return ask;
  const given = (await checkpointsOf(db, runId)).flatMap((checkpoint) => answerAt(checkpoint) ?? []);
  if (given.length === 0) return ask;
  // The stand-in reviewer can change nothing, so it does not count as having acted on an answer.
  const agents = (await dispatchesOf(db, runId)).filter(({ assignment }) => !assignment.reviews);
  const answers = given.map(({ questions, by, at, text }): Answer => {
    const late = agents.every(({ state }) => state.at === 'returned' && state.outcome.at < at);
    return { questions, by, text, late };
  });
  return { ...ask, answers };
}

/** Stores an answer for the run's agents to pick up. False when the decision is none. The caller holds the run's row. */
export async function shareAnswer(tx: Tx, checkpoint: Checkpoint): Promise<boolean> {
  const answer = answerAt(checkpoint);
  if (!answer) return false;
  const { questions, continuesAsker, by, at, text } = answer;
  const seq = (await remarksOf(tx.db, checkpoint.runId)).length + 1;
  const alreadyTold = continuesAsker ? checkpoint.ask.about?.spec.phase_id : undefined;
  await insertRemark(tx, checkpoint.runId, { seq, by, at, text, files: [], answers: { questions, alreadyTold } }, []);
  return true;
}
