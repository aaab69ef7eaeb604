// A dispatch's journal, for people to read.

import { cutMiddle, fenced } from '../../agent/excerpt.ts';
import type { Dispatch } from '../../domain/dispatch.ts';
import type { JournalEntry } from '../../domain/journal.ts';
import { readJournal } from '../../store/dispatches.ts';
import type { Services } from '../services.ts';

const MAX_STEP_CHARS = 6000;
const MAX_CHARS = 900_000;

const block = (text: string) => fenced(cutMiddle(text, MAX_STEP_CHARS, '[The middle is left out.]'));

function inputText(input: unknown): string {
  const fields = typeof input === 'object' && input !== null ? Object.entries(input) : [];
  return fields
    .map(([key, value]) => `${key}: ${typeof value === 'string' ? value : JSON.stringify(value)}`)
    .join('\n');
}

function sectionsOf(entry: JournalEntry): string[] {
  switch (entry.kind) {
    case 'open':
      return [`## ${entry.brief ? 'It continued from a summary' : 'Its assignment'}`, block(entry.text)];
    case 'reply': {
      const { text, calls } = entry.reply;
      const said = text.trim() ? ['## It said', block(text)] : [];
      return [...said, ...calls.flatMap(({ name, input }) => [`## It called ${name}`, block(inputText(input))])];
    }
    case 'result':
      return [`## ${entry.isError ? 'Error' : 'Result'}`, block(entry.content)];
    case 'say':
      return ['## It was told', block(entry.text)];
    default:
      return [];
  }
}

/** Undefined when there is no journal: the agent has not started, or the run's work was discarded. */
export async function transcriptText({ store, settings }: Services, dispatch: Dispatch): Promise<string | undefined> {
  const entries = await readJournal(store.db, dispatch.id, 0);
  if (entries.length === 0) return undefined;
  const { agent, spec } = dispatch.assignment;
  const text = [`# ${agent} on ${spec.phase_id}`, ...entries.flatMap(sectionsOf)].join('\n\n');
  return `${cutMiddle(settings.redact(text), MAX_CHARS, '[Steps are left out here for length.]')}\n`;
}
