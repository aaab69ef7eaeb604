import { randomUUID } from 'node:crypto';
import { type Methods, requireScope } from './method.ts';
import { createLimiter } from './rate-limits.ts';
import { Refusal, Violation } from './refusal.ts';
import type { Call, Team } from './team.ts';

/** What every method passes through: the token, the scope and the rate limit. */
export function createWebApi(team: Team, methods: Methods, rateScale: number) {
  const tokens = { bot: `xoxb-playground-${randomUUID()}`, app: `xapp-playground-${randomUUID()}` };
  const byName = new Map(Object.entries(methods));
  const limit = createLimiter(rateScale);

  function invoke({ method: name, args }: Call, token: unknown): object {
    const method = byName.get(name);
    if (!method) throw new Violation('unknown_method', 'Slack has no such method, or the stand-in does not model it');
    if (!token) throw new Violation('not_authed');
    if (token !== tokens.bot && token !== tokens.app) throw new Refusal('invalid_auth');
    if (token !== tokens[method.token ?? 'bot']) throw new Refusal('not_allowed_token_type');
    if (method.scope) requireScope(team, method.scope);
    limit(method.rate.perChannel ? `${name} ${args.channel}` : name, method.rate, team.now());
    // Bolt adds `team_id` to every call from a listener, and Slack ignores it for a workspace's token.
    const { team_id: _teamId, ...own } = args;
    return method.run(own);
  }

  return { tokens, invoke };
}

export type WebApi = ReturnType<typeof createWebApi>;
