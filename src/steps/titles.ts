// What a piece of work is called: on its card, in its commit and on its pull request.
import type { Needs } from '../engine/context.ts';
import { oneLine, shorten } from '../plan/format.ts';

export const SUBJECT_CHARS = 72;
const HEADING_CHARS = 200;

/** One line. A longer text is cut after a sentence, or else after a word where its script has spaces. */
export function asTitle(text: string, maxChars = SUBJECT_CHARS): string {
  const line = oneLine(text);
  if (line.length <= maxChars) return line;
  const start = line.slice(0, maxChars);
  const first = /^(.{20,}?)(?:[.!?] |。)/.exec(start)?.[1];
  const words = /^(.{20,}\S) /.exec(start)?.[1]?.replace(/[,;:]$/, '');
  return first ?? (words ? `${words}…` : shorten(line, maxChars));
}

export const asHeading = (text: string) => asTitle(text, HEADING_CHARS);

export async function setHeading({ run, update }: Needs<'run' | 'update'>, title: string): Promise<void> {
  if (title !== run.origin.title) await update({ origin: { ...run.origin, title } });
}
