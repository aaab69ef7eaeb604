import { z } from 'zod';

/**
 * Checks a stored value, and returns that same value. A schema's own output would drop unknown keys and reorder the
 * rest, which would change hashes, and break the thinking signatures of a replayed conversation.
 */
export function parseStored<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  if (z.validate(schema, value)) return value as T;
  const [issue] = schema.safeParse(value).error?.issues ?? [];
  const where = z.core.toDotPath(issue?.path ?? []);
  throw new Error(`The database's ${what} is damaged${where && ` at ${where}`}: ${issue?.message}`);
}

export const parseJson = <T>(schema: z.ZodType<T>, json: string, what: string): T =>
  parseStored(schema, JSON.parse(json), what);
