// Everything that names a repository: choosing one, looking into it, starting work on it.

import { listAgents, listPhases } from '../../runs/commands/browse.ts';
import type { Prepared } from '../../runs/commands/draft.ts';
import { prepareRun } from '../../runs/commands/open.ts';
import { prepareRecovery } from '../../runs/commands/recover.ts';
import { prepareFix } from '../../runs/pulls/fix.ts';
import { countCardsToCome } from '../../store/posts.ts';
import { channelRepository, setChannelRepository } from '../../store/preferences.ts';
import type { Request } from '../../store/runs.ts';
import type { Tx } from '../../store/store.ts';
import type { Place } from '../actions.ts';
import { agentList, planPage, refusal, repositoryList, say } from '../cards/answers.ts';
import type { Context } from '../context.ts';
import type { Message } from '../layout.ts';
import type { Caller, Reaction } from './incoming.ts';

type Wanted = Partial<Place>;

const namesIn = ({ engine }: Context) => [...engine.settings.repositories.keys()];

/** Acts on the repository that was named, else the channel's. One that the operator does not list is refused. */
export async function inRepository(
  context: Context,
  { channel }: Caller,
  { repo: named, plan, base }: Wanted,
  act: (place: Place) => Promise<Reaction>,
): Promise<Reaction> {
  const { engine, settings } = context;
  const names = namesIn(context);
  const wanted = named ?? (await channelRepository(engine.store.db, channel)) ?? settings.channels?.get(channel);
  const repo =
    names.find((name) => name === (wanted ?? name)) ??
    names.find((name) => name.toLowerCase() === wanted?.toLowerCase());
  if (repo !== undefined) return act({ repo, plan, base });
  const choice = `Pick one with ${settings.command} repo: ${names.join(', ')}`;
  return say(`There is no repository "${wanted}". ${choice}. Only the operator can add others.`);
}

/** Slack takes one new message a second in a channel. Behind this many, a person would think the command lost. */
const FAR_OFF_CARDS = 5;

/** What else is stored with a new run, and what its requester is told. */
type Opening = (tx: Tx, id: string) => Promise<Message>;

function opened({ channel }: Caller, prepared: Prepared, place: Place, also?: Opening): Reaction {
  if (!prepared.ok) return refusal(prepared, place);
  return async (tx) => {
    await prepared.insert(tx);
    const ahead = (await countCardsToCome(tx.db, channel)) - 1;
    const answer = await also?.(tx, prepared.id);
    if (ahead < FAR_OFF_CARDS) return answer;
    return say(`Run ${prepared.id} is open. ${ahead} cards are ahead of its own, and Slack takes one a second.`);
  };
}

const by = ({ channel, person }: Caller, { repo }: Place) => ({ channel, requester: person, repository: repo });

export const startRun = (context: Context, caller: Caller, request: Request, repo?: string, also?: Opening) =>
  inRepository(context, caller, { ...request, repo }, async (place) =>
    opened(caller, await prepareRun(context.engine, by(caller, place), request), place, also),
  );

export async function startFix({ engine }: Context, { channel, person }: Caller, finding: string): Promise<Reaction> {
  const fix = await prepareFix(engine, { channel, requester: person }, finding);
  if (!fix.ok) return say(fix.reason);
  return async (tx) => {
    const late = await fix.start(tx);
    return late ? say(late) : undefined;
  };
}

export const recoverRun = (context: Context, caller: Caller, id: string) =>
  inRepository(context, caller, {}, async (place) =>
    opened(caller, await prepareRecovery(context.engine, by(caller, place), id), place),
  );

export const showPlan = (context: Context, caller: Caller, wanted: Wanted, page: number) =>
  inRepository(context, caller, wanted, async (place) => {
    const found = await listPhases(context.engine, place.repo, place);
    return found.ok ? planPage(found, place, page) : refusal(found, place);
  });

export const showAgents = (context: Context, caller: Caller, repo?: string) =>
  inRepository(context, caller, { repo }, async (place) => {
    const found = await listAgents(context.engine, place.repo);
    return found.ok ? agentList(found, place.repo) : refusal(found, place);
  });

export const chooseRepository = (context: Context, caller: Caller, named?: string) =>
  inRepository(context, caller, { repo: named }, async ({ repo }) => async (tx) => {
    if (named) await setChannelRepository(tx, caller.channel, repo);
    return repositoryList(namesIn(context), repo, context.settings.command);
  });
