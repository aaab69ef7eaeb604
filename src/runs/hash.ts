import { createHash } from 'node:crypto';

/** Names a plain value by its content. */
export function hashOf(...values: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(values)).digest('hex').slice(0, 32);
}
