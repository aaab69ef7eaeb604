import type { z } from 'zod';

/** A refusal that a correct app can meet too: a revoked token, an archived channel, a rate limit. */
export class Refusal extends Error {
  readonly code: string;

  constructor(code: string, detail = code) {
    super(detail);
    this.code = code;
  }
}

/** A refusal that is the app's own fault. */
export class Violation extends Refusal {}

export function parseOrRefuse<T>(schema: z.ZodType<T>, value: unknown, code: string): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const issues = result.error.issues.map(({ message, path }) => `${message} [json-pointer:/${path.join('/')}]`);
  throw new Violation(code, issues.join('; '));
}

/** Structured arguments are JSON text in a form body, and plain values in a JSON body. */
export function decodeOrRefuse(value: unknown, code: string): unknown {
  if (typeof value !== 'string') return value;
  try {
    return JSON.parse(value);
  } catch {
    throw new Violation(code, 'not valid JSON');
  }
}
