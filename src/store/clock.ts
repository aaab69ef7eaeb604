let last = 0;

/** The time in milliseconds, never the same twice, so that rows sort in the order they were written. */
export function now(): number {
  last = Math.max(Date.now(), last + 0.001);
  return last;
}
