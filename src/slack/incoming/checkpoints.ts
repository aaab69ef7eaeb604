// What people do with a checkpoint's card.
import type { types } from '@slack/bolt';
import { decide } from '../../runs/checkpoints/decide.ts';
import { canUndo, undoReject } from '../../runs/checkpoints/undo.ts';
import { rejectionStopsWork } from '../../runs/commands/cancel.ts';
import { takeRoom } from '../../runs/commands/room.ts';
import { type Checkpoint, type Choice, getCheckpoint, specsOf } from '../../store/checkpoints.ts';
import { getPost, postOnce } from '../../store/posts.ts';
import type { Run } from '../../store/runs.ts';
import type { About } from '../../store/work.ts';
import { say } from '../cards/answers.ts';
import { editModal, sendBackModal, specModal } from '../cards/modals.ts';
import type { Context } from '../context.ts';
import type { Message } from '../layout.ts';
import { runHere } from './controls.ts';
import type { Caller, Reaction } from './incoming.ts';
import { noRoomToSendBack, notSentBack } from './send-back.ts';

const GONE = 'That card belongs to no run of this channel any more, so nothing was changed.';

async function withCheckpoint(
  context: Context,
  caller: Caller,
  id: string,
  act: (checkpoint: Checkpoint, run: Run) => Reaction | Promise<Reaction>,
): Promise<Reaction> {
  const checkpoint = await getCheckpoint(context.engine.store.db, id);
  const run = checkpoint && (await runHere(context, caller, checkpoint.runId));
  return checkpoint && run ? act(checkpoint, run) : say(GONE);
}

function choiceProblem({ settings: { approvers } }: Context, { person }: Caller, run: Run, { choice }: Choice) {
  // An edit only leads to another card.
  const goesAhead = choice !== 'reject' && choice !== 'edit';
  if (goesAhead && approvers.otherThanRequester && person.id === run.origin.requester.id) {
    return 'You asked for this run, so someone else has to let it go ahead. Ask another approver.';
  }
  if (choice === 'always' && !approvers.alwaysAllow.includes(person.id)) {
    return 'Only the people whom team.yml names can allow a host for good. Approve allows it for this run.';
  }
  return undefined;
}

export const choose = (context: Context, caller: Caller, id: string, choice: Choice) =>
  withCheckpoint(context, caller, id, (checkpoint, run) => {
    const problem = checkpoint.status === 'open' && choiceProblem(context, caller, run, choice);
    if (problem) return say(problem);
    return async (tx) => {
      const decided = await decide(tx, id, { ...choice, by: caller.person, at: Date.now() });
      return decided.ok ? undefined : say(decided.reason);
    };
  });

export const sendBack = (context: Context, caller: Caller, id: string, text: string) =>
  withCheckpoint(context, caller, id, (_, run) => async (tx) => {
    const noRoom = await noRoomToSendBack(context, tx, run.id, text);
    if (noRoom) return noRoom;
    const decided = await decide(tx, id, { choice: 'revise', text, by: caller.person, at: Date.now() });
    return decided.ok ? undefined : notSentBack(decided.reason, text);
  });

export const undo = (context: Context, caller: Caller, id: string) =>
  withCheckpoint(context, caller, id, (checkpoint, { status }) => async (tx) => {
    const stopped = status === 'cancelled' || status === 'rejected';
    if (stopped && canUndo(checkpoint) && rejectionStopsWork(checkpoint)) await takeRoom(context.engine, tx);
    const problem = await undoReject(tx, id, caller.person);
    return problem ? say(problem) : undefined;
  });

/** A trigger lasts three seconds, so a failure is not worth a retry. */
export async function openModal(context: Context, triggerId: string, view: types.ModalView) {
  return context.client.views.open({ trigger_id: triggerId, view }).then(
    (): Message | undefined => undefined,
    (err: unknown) => {
      context.engine.log.warn({ err }, 'Slack did not open a modal');
      return say('Slack did not open the window in time. Try again.');
    },
  );
}

export const openEdit = (context: Context, caller: Caller, id: string, triggerId: string) =>
  withCheckpoint(context, caller, id, ({ status, ask }) => {
    const [shown] = specsOf(ask);
    if (status !== 'open' || !shown) return say('That card is no longer open, so it cannot be edited.');
    const view = editModal(shown.spec, id, caller.channel);
    if (view) return openModal(context, triggerId, view);
    return say('This spec is too long for a Slack form. Reject it, change the plan, and dispatch again.');
  });

export const openSendBack = (context: Context, caller: Caller, id: string, triggerId: string) =>
  withCheckpoint(context, caller, id, ({ status }) =>
    status === 'open'
      ? openModal(context, triggerId, sendBackModal(id, caller.channel))
      : say('That card is no longer open, so nothing can be sent back from it. Use the newest card.'),
  );

async function openSpecs(
  context: Context,
  run: Run,
  key: string,
  specs: About[],
  triggerId: string,
): Promise<Reaction> {
  const { view, whole: text } = specModal(specs);
  const failure = await openModal(context, triggerId, view);
  if (failure || !text) return failure;
  const file = { kind: 'file' as const, name: 'spec.yml', title: 'The full spec', text };
  return async (tx) => void (await postOnce(tx, run, `whole:spec:${key}`, file));
}

export const openCheckpointSpec = (context: Context, caller: Caller, id: string, triggerId: string) =>
  withCheckpoint(context, caller, id, ({ ask }, run) => openSpecs(context, run, id, specsOf(ask), triggerId));

export async function openDispatchSpec(context: Context, run: Run, key: string, triggerId: string): Promise<Reaction> {
  const content = (await getPost(context.engine.store.db, run.id, key))?.content;
  return content?.kind === 'dispatch' ? openSpecs(context, run, key, [content], triggerId) : say(GONE);
}
