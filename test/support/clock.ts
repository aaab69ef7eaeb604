import { preloading } from './programs.ts';

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

/** Moves Slack's clock on, and gives the environment that starts a bot at that time. */
export function later(team, ms) {
  team.skippedMs = (team.skippedMs ?? 0) + ms;
  team.slack.advanceClock(ms);
  const shift = `const { now } = Date; Date.now = () => now() + ${team.skippedMs};`;
  return { NODE_OPTIONS: preloading(shift) };
}
