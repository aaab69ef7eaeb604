// Status, cancel and resume, by command or by button.
import { cancelRun, resumeRun } from '../../runs/commands/cancel.ts';
import { takeRoom } from '../../runs/commands/room.ts';
import { checkpointsOf } from '../../store/checkpoints.ts';
import { CARD_KEY, getPost, touchCard } from '../../store/posts.ts';
import { findRuns, getRun, type Run, type RunStatus } from '../../store/runs.ts';
import type { Button } from '../actions.ts';
import { runList, say } from '../cards/answers.ts';
import { cancelButton, resumeButton, runStatus } from '../cards/run.ts';
import { type Context, messageLink } from '../context.ts';
import type { Message } from '../layout.ts';
import { LIMITS } from '../limits.ts';
import { viewOf } from '../outgoing/draw.ts';
import { md, type Safe, trustedLink } from '../text.ts';
import type { Caller, Reaction } from './incoming.ts';

type Order =
  { name: 'status' | 'resume'; run?: string } | { name: 'cancel'; run?: string; discard: boolean; resumedAt?: number };

/** To any other channel, a run does not exist. */
export async function runHere({ engine }: Context, { channel }: Caller, id: string): Promise<Run | undefined> {
  const run = await getRun(engine.store.db, id);
  return run?.channel === channel ? run : undefined;
}

export const noSuchRun = ({ settings }: Context, id: string): Message =>
  say(`This channel has no run ${id}. A run is steered from its own channel; ${settings.command} status lists them.`);

function fitting(order: Order): { statuses: RunStatus[]; button: (run: Run) => Button } {
  if (order.name === 'cancel') {
    const { discard } = order;
    return {
      statuses: discard ? ['live', 'cancelled', 'failed'] : ['live'],
      button: (run) => cancelButton(run, discard),
    };
  }
  if (order.name === 'resume') return { statuses: ['cancelled'], button: resumeButton };
  return { statuses: ['live'], button: ({ id }) => ({ label: 'Status', action: { do: 'status', run: id } }) };
}

/** The caller's only fitting run, else a list to pick from. */
async function pick({ engine, settings }: Context, { channel, person }: Caller, order: Order) {
  const { db } = engine.store;
  const { statuses, button } = fitting(order);
  const [own, another] = await findRuns(db, { channel, statuses, requesterId: person.id, limit: 2 });
  if (own && !another) return own;
  const withCheckpoints = async (run: Run) => ({ run, checkpoints: await checkpointsOf(db, run.id) });
  const list = async (heading: string, runs: Run[]) =>
    runList(heading, await Promise.all(runs.map(withCheckpoints)), button);
  const limit = LIMITS.rowsAPage + 1;
  const runs = await findRuns(db, { channel, statuses, limit });
  if (order.name !== 'status') {
    if (runs.length > 0) return list(`Which run do you want to ${order.name}?`, runs);
    return say(`This channel has no run to ${order.name}. ${settings.command} status lists its runs.`);
  }
  const ended = (await findRuns(db, { channel, limit })).filter(({ status }) => status !== 'live');
  const [only, ...others] = [...runs, ...ended];
  if (!only) return say(`This channel has no runs yet. Start one with ${settings.command} dispatch or run.`);
  return others.length === 0 ? only : list('The runs of this channel', [only, ...others]);
}

export async function cardLink({ engine, self }: Context, run: Run): Promise<Safe> {
  const ts = (await getPost(engine.store.db, run.id, CARD_KEY))?.ts;
  return ts ? trustedLink(messageLink(self, run.channel, ts), 'Go to its card') : md``;
}

async function status(context: Context, run: Run): Promise<Reaction> {
  const { engine, settings } = context;
  const { db } = engine.store;
  const link = await cardLink(context, run);
  const answer = runStatus(await viewOf(db, run), { settings, room: LIMITS.messageText }, link);
  return async (tx) => {
    // Brings back a card that was deleted while the bot was down.
    await touchCard(tx, run, 'progress');
    return answer;
  };
}

export async function control(context: Context, caller: Caller, order: Order): Promise<Reaction> {
  const { person } = caller;
  const run = order.run
    ? ((await runHere(context, caller, order.run)) ?? noSuchRun(context, order.run))
    : await pick(context, caller, order);
  if ('blocks' in run) return run;
  if (order.name === 'status') return status(context, run);
  return async (tx) => {
    if (order.name !== 'cancel') {
      if (run.status === 'cancelled') await takeRoom(context.engine, tx);
      const resumed = await resumeRun(tx, run.id, person);
      return say(resumed.ok ? `Run ${run.id} is resumed.` : resumed.reason);
    }
    const { discard, resumedAt } = order;
    const cancelled = await cancelRun(tx, run.id, { reason: `Cancelled by ${person.name}.`, discard, resumedAt });
    if (!cancelled.ok) return say(cancelled.reason);
    const kept = `Its work is kept: ${context.settings.command} resume ${run.id} goes on with it.`;
    return say(cancelled.note ?? `Run ${run.id} is cancelled. ${discard ? 'Its work is discarded.' : kept}`);
  };
}
