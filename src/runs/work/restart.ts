// The ways in which an agent's conversation is replaced by a new one. Its working tree and budget carry over.
import { withModel, withShorterNotes } from '../../agent/prompts/conversation.ts';
import { notices } from '../../agent/prompts/notices.ts';
import { describeCall } from '../../agent/tools/registry.ts';
import { mapStrings } from '../../plan/map-strings.ts';
import type { Outcome } from '../../store/work.ts';
import { alternativeTo } from './models.ts';
import { stopped } from './outcome.ts';
import type { Entry, Transcript } from './transcript.ts';
import type { Worker } from './worker.ts';

const RECAP_CHARS = 12_000;

type Restart = { model?: string; brief?: string; summary: string; pending?: Entry[] };

async function reopen(worker: Worker, restart: Restart): Promise<undefined> {
  const { opening } = worker.transcript;
  const { model = opening.preamble.model, brief = opening.brief ?? opening.text, summary, pending = [] } = restart;
  const text = summary ? notices.afterCompaction(brief, summary) : brief;
  // Steering, answers and files are given again whole, as a summary may drop them.
  const open: Entry = { kind: 'open', preamble: withModel(opening.preamble, model), text, brief };
  await worker.record([open, ...pending], { warned: false, heard: 0 });
  return undefined;
}

/** Goes on from the agent's summary, or from the bot's recap where there was no room for one. */
export async function compact(worker: Worker): Promise<Outcome | undefined> {
  const { transcript, engine, dispatch } = worker;
  const { opening, lastTurn, reply, asksSummary } = transcript;
  if (lastTurn >= 0) {
    return reopen(worker, { summary: (asksSummary && reply?.stop === 'done' && reply.text) || recap(transcript) });
  }
  const brief = withShorterNotes(
    opening.brief ?? opening.text,
    mapStrings(dispatch.assignment.notes, engine.settings.redact),
  );
  if (brief) return reopen(worker, { brief, summary: recap(transcript) });
  const advice = 'Shorten the guide, or have the operator name a model with a larger context.';
  return stopped(worker, 'invalid', `Its spec and guide alone do not fit the model's context. ${advice}`);
}

/** Goes on from the bot's recap, for a conversation that the API no longer takes, or not on its model. */
export function restartFromRecap(worker: Worker, model: string): Promise<undefined> {
  return reopen(worker, { model, summary: recap(worker.transcript) });
}

/** A refused conversation is refused again, so the new one has another model and none of the agent's own words. */
export function restartAfterRefusal(worker: Worker): Promise<undefined> {
  const { opening, entries, lastTurn } = worker.transcript;
  return reopen(worker, {
    model: alternativeTo(worker.engine, opening.preamble.model),
    summary: joinRecap([earlierSummary(opening), noticesIn(entries.slice(0, lastTurn))]),
    pending: entries.slice(lastTurn).filter(({ kind }) => kind === 'say'),
  });
}

const earlierSummary = ({ brief, text }: Transcript['opening']) => (brief ? text.replace(brief, '') : '');

const noticesIn = (entries: Entry[]) =>
  entries.flatMap((entry) => (entry.kind === 'say' && !entry.asksSummary ? [entry.text] : [])).join('\n\n');

const joinRecap = (parts: string[]) =>
  parts
    .map((part) => part.slice(-RECAP_CHARS))
    .join('\n\n')
    .trim();

function recap({ opening, entries }: Transcript): string {
  const lines = (entry: Entry) =>
    entry.kind === 'reply' ? [entry.reply.text, ...entry.reply.calls.map(describeCall)] : [];
  return joinRecap([earlierSummary(opening), noticesIn(entries), entries.flatMap(lines).filter(Boolean).join('\n')]);
}
