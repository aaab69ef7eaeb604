import type { RunEvent } from '../../domain/event.ts';

export type Describe = (event: RunEvent) => string;

/** The words for each kind of event, as plain text. `describe` is for an event inside another. */
export type Wording<Event extends RunEvent> = {
  [Kind in Exclude<Event['kind'], 'text'>]:
    | string
    | ((event: Extract<Event, { kind: Kind }>, describe: Describe) => string);
};

export const formatBytes = (bytes: number): string =>
  bytes < 1_000_000 ? `${Math.ceil(bytes / 1000)} KB` : `${Math.ceil(bytes / 100_000) / 10} MB`;
