import { z } from 'zod';
import { type Client, rateLimitMs, refusalCode } from './api.ts';
import type { Identity } from './context.ts';

/** Names the setting at fault and where to get it. */
export class SlackStartError extends Error {}

const WHERE = {
  SLACK_BOT_TOKEN: 'Copy the Bot User OAuth Token (xoxb-…) from OAuth & Permissions at https://api.slack.com/apps.',
  SLACK_APP_TOKEN:
    'At https://api.slack.com/apps, turn on Socket Mode, and under Basic Information make an app-level token (xapp-…) with the scope connections:write.',
};

function explain(setting: keyof typeof WHERE, client: Client, error: unknown): SlackStartError {
  const code = refusalCode(error);
  if (code) return new SlackStartError(`Slack refused ${setting} (${code.slice(0, 80)}). ${WHERE[setting]}`);
  const cause = error instanceof Error ? error.message : String(error);
  const { host } = new URL(client.slackApiUrl);
  return new SlackStartError(
    `Slack did not answer at ${host} (${cause}). Check the network, and SLACK_API_URL if set.`,
  );
}

const botSchema = z.object({ user_id: z.string(), bot_id: z.string(), team_id: z.string(), url: z.string() });

export async function identify(client: Client): Promise<Identity & { scopes?: string[] }> {
  const answer = await client.auth.test().catch((error: unknown) => {
    throw explain('SLACK_BOT_TOKEN', client, error);
  });
  const bot = botSchema.safeParse(answer).data;
  if (!bot) throw new SlackStartError(`SLACK_BOT_TOKEN is not a bot's token. ${WHERE.SLACK_BOT_TOKEN}`);
  const scopes = answer.response_metadata?.scopes;
  return { userId: bot.user_id, botId: bot.bot_id, teamId: bot.team_id, url: bot.url, scopes };
}

/** Socket Mode would retry some wrong tokens forever, silently. */
export async function checkAppToken(client: Client): Promise<void> {
  await client.apps.connections.open({}).catch((error: unknown) => {
    if (rateLimitMs(error) === undefined) throw explain('SLACK_APP_TOKEN', client, error);
  });
}
