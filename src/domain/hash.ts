import { createHash } from 'node:crypto';

/** Names a plain value by its content. The order of an object's keys is part of that content. */
export function hashOf(...values: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(values)).digest('hex').slice(0, 32);
}
