import { asProse } from '../../domain/event.ts';
import type { Run } from '../../domain/run.ts';
import { transcriptText } from '../../engine/commands/transcript.ts';
import { dispatchesOf } from '../../store/dispatches.ts';
import { getPost, postOnce } from '../../store/posts.ts';
import { say } from '../cards/ephemeral.ts';
import type { Context } from '../client/context.ts';
import type { HandlerResult } from './inbox.ts';

/** Puts what an agent has done so far into the run's thread, as a file. */
export async function postTranscript({ engine }: Context, run: Run, phaseId: string): Promise<HandlerResult> {
  const { db } = engine.store;
  const dispatch = (await dispatchesOf(db, run.id)).find(({ assignment }) => assignment.spec.phase_id === phaseId);
  const text = dispatch && (await transcriptText(engine, dispatch));
  if (!dispatch || !text) return say('There is no transcript: the agent has not started, or its work was discarded.');
  const key = `transcript:${phaseId}:${dispatch.progress.entries}`;
  const name = `transcript-${phaseId}.md`;
  if (await getPost(db, run.id, key)) return say(`Nothing has happened since ${name} was put into the thread.`);
  const title = asProse(`What ${dispatch.assignment.agent} did on ${phaseId}`);
  return async (tx) => void (await postOnce(tx, run, key, { kind: 'file', name, title, text }));
}
