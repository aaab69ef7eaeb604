import { setImmediate as nextLoop } from 'node:timers/promises';

let last: Promise<void> = Promise.resolve();

/**
 * Await this before starting a process. That blocks the event loop for milliseconds, and dozens of agents ask at once,
 * so each gets a round of the loop to itself, and Slack is heard in between.
 */
export function spawnTurn(): Promise<void> {
  last = last.then(() => nextLoop());
  return last;
}
