// Turns the environment, .env and team.yml into the plain values that the rest of the bot is given.

import { DEFAULT_MODELS, DEFAULT_PRICES } from './agent/model.ts';
import {
  dataFolder,
  type Environment,
  type Place,
  parseVariables,
  readEnvironment,
  VARIABLE_NAMES,
  type VariableName,
  type Variables,
} from './config/environment.ts';
import { SettingsError } from './config/error.ts';
import { resolvePath } from './config/files.ts';
import { mcpSecretNames } from './config/mcp.ts';
import { redactor } from './config/redact.ts';
import { nameRepositories, repositorySettings, tokenSecrets } from './config/repositories.ts';
import { localDatabasePort, urlPasswords } from './config/storage.ts';
import { readTeamFile, type TeamFile } from './config/team-file.ts';
import type { EngineSettings } from './runs/settings.ts';
import type { SlackSettings } from './slack/settings.ts';

export type Config = {
  engine: EngineSettings;
  slack: SlackSettings;
  model: { apiKey: string; baseUrl?: string };
  sandbox: { hidden: string[]; ownPorts: number[] };
  databaseUrl?: string;
  health?: { host: string; port: number };
  logLevel: string;
  /** For each repository, the settings that give its address and its token. */
  repositorySources: Map<string, string>;
};

/** Throws a SettingsError that lists every problem it found. */
export function loadConfig(place: Place): Config {
  const environment = readEnvironment(place);
  const file = readTeamFile(environment);
  const { team } = file;
  const problems: string[] = [];
  const variables = parseVariables(environment, wantedVariables(environment, file), problems);
  const { DATABASE_URL: databaseUrl, TEAM_HEALTH_PORT: healthPort } = variables;
  if (healthPort && healthPort === variables.PORT) problems.push('TEAM_HEALTH_PORT must be another port than PORT.');
  const ownPorts = [variables.PORT, healthPort, localDatabasePort(databaseUrl)].filter((port) => port !== undefined);

  const named = nameRepositories(environment, file, problems);
  const sources = { environment, file, ownPorts, main: named[0] };
  const repositories = new Map(named.map((one) => [one.name, repositorySettings(one, sources, problems)]));
  const slack = slackSettings(variables, file, [...repositories.keys()], problems);
  const pricing = modelsAndPrices(file, problems);
  const apiKey = variables.ANTHROPIC_API_KEY;
  if (problems.length > 0 || !slack || !apiKey) throw new SettingsError(problems);

  const secretNames = VARIABLE_NAMES.filter((name) => /_(TOKEN|SECRET|KEY)$/.test(name));
  const endpoints = [variables.SLACK_API_URL, variables.ANTHROPIC_BASE_URL];
  const secrets = [
    ...secretNames.map(environment.get),
    ...[...repositories.values()].flatMap(({ remote, setupEnv, host }) => [
      host?.credentials && 'token' in host.credentials ? host.credentials.token : undefined,
      ...tokenSecrets(remote.token),
      ...Object.values(setupEnv),
    ]),
    ...named.map(({ password }) => password),
    // A server may echo only the token of "Bearer token", or only the password of a URL.
    ...named
      .flatMap(({ entry }) => mcpSecretNames(entry.mcp).map(environment.get))
      .flatMap((value = '') => [
        value,
        value.replace(/^\w+ +/, ''),
        ...(URL.canParse(value) ? urlPasswords(value) : []),
      ]),
    ...[databaseUrl, ...endpoints].flatMap(urlPasswords),
  ];
  const dataDir = dataFolder(environment);
  const signingKeys = [...repositories.values()].map(({ remote: { signing } }) =>
    signing?.format === 'ssh' ? signing.key : undefined,
  );
  const appKeys = named.map(
    ({ entry: { pull_requests: pulls } }) => pulls.app && resolvePath(file.folder, pulls.app.key),
  );
  const { agents, checks, check_seconds, open_runs, compact_at_tokens } = team.limits;
  return {
    engine: {
      dataDir,
      repositories,
      ...pricing,
      budget: team.budget,
      caps: { runUsd: team.caps.run_usd, dayUsd: team.caps.day_usd },
      limits: { agents, checks, checkSeconds: check_seconds, openRuns: open_runs, compactAtTokens: compact_at_tokens },
      redact: redactor(secrets.filter((secret) => secret !== undefined)),
    },
    slack,
    model: { apiKey, baseUrl: variables.ANTHROPIC_BASE_URL },
    sandbox: {
      hidden: [dataDir, environment.file, file.path, ...signingKeys, ...appKeys].filter((path) => path !== undefined),
      ownPorts,
    },
    databaseUrl,
    health: healthPort ? { host: variables.TEAM_HEALTH_HOST ?? '127.0.0.1', port: healthPort } : undefined,
    logLevel: variables.TEAM_LOG_LEVEL ?? 'info',
    repositorySources: new Map(named.map(({ name, source }) => [name, source])),
  };
}

function wantedVariables(environment: Environment, { team }: TeamFile) {
  const overHttp = !environment.get('SLACK_APP_TOKEN') && environment.get('SLACK_SIGNING_SECRET');
  const required: VariableName[] = ['SLACK_BOT_TOKEN', overHttp ? 'PORT' : 'SLACK_APP_TOKEN', 'ANTHROPIC_API_KEY'];
  if (Object.keys(team.repositories).length === 0) required.push('TEAM_REPO');
  // Hosting platforms set PORT for every program.
  return { required, read: VARIABLE_NAMES.filter((name) => overHttp || name !== 'PORT') };
}

function slackSettings(
  variables: Variables,
  { team, at }: TeamFile,
  repositories: string[],
  problems: string[],
): SlackSettings | undefined {
  const channels = Object.entries(team.channels ?? {}).map(([id, wanted]) => {
    const name = repositories.find((known) => known.toLowerCase() === wanted?.toLowerCase());
    if (wanted && !name)
      problems.push(`${at('channels', id)} names no repository. Pick one of: ${repositories.join(', ')}.`);
    return [id, name] as const;
  });
  team.shared_channels.forEach((id, i) => {
    if (team.channels && !(id in team.channels)) problems.push(`${at('shared_channels', i)} must be in channels too.`);
  });

  const {
    SLACK_BOT_TOKEN: botToken,
    SLACK_APP_TOKEN: appToken,
    SLACK_SIGNING_SECRET: signingSecret,
    PORT: port,
  } = variables;
  const http = signingSecret && port ? { kind: 'http' as const, signingSecret, port } : undefined;
  const transport = appToken ? { kind: 'socket' as const, appToken } : http;
  if (!botToken || !transport) return undefined;
  const { users, groups, other_than_requester, always_allow } = team.approvers;
  return {
    botToken,
    transport,
    apiUrl: variables.SLACK_API_URL?.replace(/\/?$/, '/'),
    rateFactor: variables.SLACK_RATE_FACTOR ?? 1,
    command: team.command.replace(/^\/?/, '/'),
    channels: team.channels && new Map(channels),
    sharedChannels: team.shared_channels,
    approvers: { users, groups, otherThanRequester: other_than_requester, alwaysAllow: always_allow },
  };
}

function modelsAndPrices({ team, at }: TeamFile, problems: string[]): Pick<EngineSettings, 'models' | 'prices'> {
  const prices = { ...DEFAULT_PRICES };
  for (const [model, { input, output, cache_read, cache_write, long_prompt: long }] of Object.entries(team.prices)) {
    const longPrompt = long && { overTokens: long.over_tokens, factor: long.factor };
    prices[model] = { input, output, cacheRead: cache_read, cacheWrite: cache_write, longPrompt };
  }
  const models = { ...DEFAULT_MODELS, ...team.models };
  for (const [tier, model] of Object.entries(models)) {
    if (Object.hasOwn(prices, model)) continue;
    problems.push(`${at('models', tier)} is ${model}, which has no price, so no cap could hold. Add it under prices.`);
  }
  return { models, prices };
}
