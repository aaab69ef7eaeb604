import { z } from 'zod';
import { type Channel, users } from './directory.ts';
import type { Rate } from './rate-limits.ts';
import { parseOrRefuse, Refusal, Violation } from './refusal.ts';
import type { Team } from './team.ts';

type Rules = {
  rate: Rate;
  scope?: string;
  token?: 'app';
};

export type Method = Rules & {
  run(args: unknown): object;
};

export type Methods = Record<string, Method>;

/** Arguments outside `shape` are refused: the stand-in must not pass over what it does not model. */
export function method<Shape extends z.ZodRawShape>(
  rules: Rules,
  shape: Shape,
  run: (args: z.output<z.ZodObject<Shape, z.core.$strict>>) => object,
): Method {
  const schema = z.strictObject(shape);
  return { ...rules, run: (args) => run(parseOrRefuse(schema, args, 'invalid_arguments')) };
}

export const flag = z.union([z.boolean(), z.stringbool()]).optional();

export function requireScope(team: Team, scope: string): void {
  if (!team.manifest.scopes.includes(scope)) throw new Violation('missing_scope', `the manifest lacks ${scope}`);
}

/** A private channel is invisible to a bot outside it. */
export function visibleChannel(team: Team, id: string): Channel {
  const channel = team.channel(id);
  if (channel.private && !channel.members.has(users.bot)) throw new Refusal('channel_not_found');
  return channel;
}

export function joinedChannel(team: Team, id: string): Channel {
  const channel = visibleChannel(team, id);
  if (!channel.members.has(users.bot)) throw new Refusal('not_in_channel');
  return channel;
}

export function writableChannel(team: Team, id: string, archivedCode = 'is_archived'): Channel {
  const channel = joinedChannel(team, id);
  if (channel.archived) throw new Refusal(archivedCode);
  return channel;
}
