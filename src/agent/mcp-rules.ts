// Which MCP tools an agent gets. Rules are `mcp__server`, `mcp__server__tool`, or either with a `*`.
import { matchesWildcard } from './rules.ts';

/** A tool needs a match in every list of `grants`, and none in `denials`. */
export type McpRules = { grants: string[][]; denials: string[]; safeOnly: boolean };

/** `safe` holds the server's own names for its tools, or patterns with `*`. */
export type ListedServer = { name: string; safe: string[] };

export const isMcpName = (name: string) => /^mcp__./i.test(name);

export const serverRule = (server: Pick<ListedServer, 'name'>) => `mcp__${server.name}`;

/** The model API takes only letters, digits, _ and - in a name. */
export const toolName = (server: ListedServer, tool: string) =>
  `${serverRule(server)}__${tool.replace(/[^\w-]/g, '_')}`;

export const safeRules = (server: ListedServer) =>
  server.safe.map((pattern) => `${serverRule(server)}__${pattern.replace(/[^\w*-]/g, '_')}`);

export const isSafe = (server: ListedServer, tool: string) =>
  server.safe.some((pattern) => matchesWildcard(pattern, tool));

const tidy = (rule: string) =>
  rule
    .trim()
    .toLowerCase()
    .replace(/[^\w*-]/g, '_');

/** MCP rules take no brackets. Such a grant gives nothing, and such a denial takes the whole tool. */
export function mcpRules(grants: string[][], denials: string[], safeOnly: boolean): McpRules {
  return {
    grants: grants.map((list) => list.filter((rule) => !rule.includes('(')).map(tidy)),
    denials: denials.map((rule) => tidy(rule.replace(/\(.*/s, ''))),
    safeOnly,
  };
}

function coversServer(rule: string, server: ListedServer): boolean {
  const whole = tidy(serverRule(server));
  return matchesWildcard(rule, whole) || matchesWildcard(rule, `${whole}__*`);
}

/** Whether a rule could match any tool of the server. */
export function matchesServer(rule: string, server: ListedServer): boolean {
  const [own, ...rest] = tidy(rule).split('__').slice(1);
  return coversServer(tidy(rule), server) || (rest.length > 0 && matchesWildcard(own ?? '', tidy(server.name)));
}

/** Whether the server is worth starting for this agent. */
export function mayUseServer({ grants, denials, safeOnly }: McpRules, server: ListedServer): boolean {
  return (
    !(safeOnly && server.safe.length === 0) &&
    grants.every((list) => list.some((rule) => matchesServer(rule, server))) &&
    !denials.some((rule) => coversServer(rule, server))
  );
}

export function mayUseTool({ grants, denials, safeOnly }: McpRules, server: ListedServer, tool: string): boolean {
  const matches = (rule: string) => coversServer(rule, server) || matchesWildcard(rule, tidy(toolName(server, tool)));
  return (!safeOnly || isSafe(server, tool)) && grants.every((list) => list.some(matches)) && !denials.some(matches);
}
