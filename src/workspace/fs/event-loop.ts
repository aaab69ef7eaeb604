import { setImmediate as nextLoop } from 'node:timers/promises';

let last: Promise<void> = Promise.resolve();

/**
 * Await this before what blocks the event loop for milliseconds, as starting a process does. Dozens of agents ask at
 * once, so each gets its own iteration of the loop, and Slack's events are handled in between.
 */
export function yieldToEventLoop(): Promise<void> {
  last = last.then(() => nextLoop());
  return last;
}
