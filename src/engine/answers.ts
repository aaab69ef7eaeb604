// An answer to one agent's question binds the whole run: every agent gets it, and the cards that approve work show it.
import type { Answer, Checkpoint, CheckpointRequest } from '../domain/checkpoint.ts';
import { checkpointsOf } from '../store/checkpoints.ts';
import { dispatchesOf } from '../store/dispatches.ts';
import type { Db } from '../store/schema.ts';

/** Undefined for a request for changes, and for a reply where nothing was asked. */
export function answerAt({ request: { payload }, decision }: Pick<Checkpoint, 'request' | 'decision'>) {
  if (payload.kind !== 'question' || decision?.choice !== 'answer') return undefined;
  if (payload.reply === 'revise' || payload.questions.length === 0) return undefined;
  const { by, at, text } = decision;
  return { questions: payload.questions, resumesAsker: payload.reply === 'continue', by, at, text };
}

export const showsAnswers = ({ payload }: CheckpointRequest) => ['spec', 'commit', 'result'].includes(payload.kind);

/** Adds the run's answers so far, for a card that shows them. */
export async function withAnswers(db: Db, runId: string, request: CheckpointRequest): Promise<CheckpointRequest> {
  if (!showsAnswers(request)) return request;
  const given = (await checkpointsOf(db, runId)).flatMap((checkpoint) => answerAt(checkpoint) ?? []);
  if (given.length === 0) return request;
  // An agent that reviews in a person's place changes nothing, so it has not acted on an answer.
  const agents = (await dispatchesOf(db, runId)).filter(({ assignment }) => assignment.role.kind !== 'review');
  const answers = given.map(({ questions, by, at, text }): Answer => {
    const late = agents.every(({ state }) => state.status === 'returned' && state.outcome.at < at);
    return { questions, by, text, late };
  });
  return { ...request, answers };
}
