/** What cannot be done as asked. The message tells a person why, and what to do next. */
export class Refusal extends Error {}

export const DISK_FULL_MESSAGE = "The bot's disk is full. Ask the operator to free some space.";

/** In the words of Node, SQLite or PostgreSQL. */
export const isDiskFull = (error: unknown): boolean =>
  error instanceof Error && /ENOSPC|EDQUOT|disk is full|No space left on device/i.test(error.message);
