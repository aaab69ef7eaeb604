// How records in git name who said or decided something.
import type { Person } from '../domain/person.ts';
import type { ProgressSection } from '../plan/progress.ts';

type Signed = { by: Person; at: number };

export const byline = ({ by, at }: Signed) =>
  `${by.name} (${by.id}) at ${new Date(at).toISOString().replace(/\.\d+/, '')}`;

/** A person's words, for progress.md. */
export const quotedPart = (title: string, said: Signed & { text: string }): ProgressSection => ({
  title,
  lines: [`From ${byline(said)}: ${said.text}`],
});
