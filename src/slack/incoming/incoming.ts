import { setImmediate } from 'node:timers/promises';
import type { PhaseSpec } from '../../plan/spec.ts';
import { receive } from '../../store/inbox.ts';
import type { Store, Tx } from '../../store/store.ts';
import type { Person } from '../../store/work.ts';
import type { Action, Place } from '../actions.ts';
import type { Message } from '../layout.ts';
import type { Task } from './conversation.ts';
import type { SharedFile } from './files.ts';
import type { Command } from './parse.ts';

/** Who acted, and how to answer them in private. What is done in App Home is answered there. */
type Sender = { channel: string; user: string; responseUrl?: string; threadTs?: string; inHome?: boolean };

export type Incoming = Sender &
  (
    | { kind: 'command'; command: Command }
    | { kind: 'click'; action: Action; triggerId: string }
    | { kind: 'edit'; checkpoint: string; spec: PhaseSpec }
    | { kind: 'send-back'; checkpoint: string; text: string }
    | { kind: 'draft-plan'; place: Place; goal: string }
    | { kind: 'reply'; run: string; ts: string; text: string; mentioned?: boolean; files?: SharedFile[] }
    | { kind: 'task'; task: Task }
    | { kind: 'form'; triggerId: string; thread?: string }
    | { kind: 'home' }
    | { kind: 'recover'; run: string }
  );

/** An admitted person in an admitted channel. */
export type Caller = { channel: string; person: Person };

/** A change, made in the transaction that marks its item taken. It may give a private answer. */
type Effect = (tx: Tx) => Promise<Message | undefined>;

/** What comes of an item: a change, only a private answer, or nothing. */
export type Reaction = Effect | Message | undefined;

const SLOW = 'git:';

export const isSlowLane = (lane: string): boolean => lane.startsWith(SLOW);

export const opensModal = (item: Incoming): boolean =>
  item.kind === 'form' ||
  (item.kind === 'click' && ['edit', 'send-back', 'spec', 'dispatch-spec', 'draft-plan'].includes(item.action.do));

/** A channel's quick items keep their order. What needs git, a download or a trigger that lasts 3 s, waits for nothing. */
function laneOf(key: string, item: Incoming): string {
  const verb = item.kind === 'command' ? item.command.name : item.kind === 'click' ? item.action.do : undefined;
  const needsGit = verb
    ? ['start', 'plan', 'agents', 'dispatch', 'next', 'fix'].includes(verb)
    : ['draft-plan', 'recover', 'task'].includes(item.kind);
  if (needsGit || (item.kind === 'reply' && item.files?.length)) return SLOW + key;
  return item.inHome || opensModal(item) ? key : item.channel;
}

export const record = (tx: Tx, key: string, item: Incoming): Promise<void> =>
  receive(tx, { key, lane: laneOf(key, item), payload: item });

/** Stores items. Those that arrive together share a commit, so that no ack of a burst waits for hundreds of them. */
export function createKeeper(store: Store): (key: string, item: Incoming) => Promise<void> {
  const waiting: [string, Incoming][] = [];
  let commit: Promise<void> | undefined;
  return (key, item) => {
    waiting.push([key, item]);
    commit ??= setImmediate().then(() => {
      const batch = waiting.splice(0);
      commit = undefined;
      return store.transaction(async (tx) => {
        for (const entry of batch) await record(tx, ...entry);
      });
    });
    return commit;
  };
}
