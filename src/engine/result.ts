// Every step ends in one of three ways. A caller that gets anything but `done` usually returns it.
import type { CheckpointRequest } from '../domain/checkpoint.ts';
import type { StopReason } from '../domain/event.ts';

/** For a step that only changes stored state, `done` means that the run is read again and its workflow continues. */
export type Done<T = void> = { kind: 'done'; value: T };

/** For an agent or a person. With `on`, the job ends, raises that checkpoint, and starts again after the decision. */
export type Waiting = { kind: 'waiting'; on?: CheckpointRequest };

/** The work may not continue. Unless the workflow handles this, the engine cancels the run and keeps its work. */
export type Rejected = { kind: 'rejected'; reason: StopReason };

export type StepResult<T = void> = Done<T> | Waiting | Rejected;

export function done(): Done;
export function done<T>(value: T): Done<T>;
export function done(value?: unknown): Done<unknown> {
  return { kind: 'done', value };
}

export const waiting = (on?: CheckpointRequest): Waiting => ({ kind: 'waiting', on });

export const rejected = (reason: StopReason): Rejected => ({ kind: 'rejected', reason });
