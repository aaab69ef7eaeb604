import { type DestinationStream, type Logger, pino } from 'pino';
import type { Config } from './config.ts';

/** JSON lines. Secrets are removed from the finished line, so no field and no nested error can carry one. */
export function createLog(config: Config, destination?: DestinationStream): Logger {
  return pino({ level: config.logLevel, hooks: { streamWrite: config.engine.redact } }, destination);
}
