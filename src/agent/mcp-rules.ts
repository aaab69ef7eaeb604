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

const normalizeRule = (rule: string) =>
  rule
    .trim()
    .toLowerCase()
    .replace(/[^\w*-]/g, '_');

/** MCP rules take no brackets. A grant with them allows nothing, and a denial with them denies the whole tool. */
export function mcpRules(grants: string[][], denials: string[], safeOnly: boolean): McpRules {
  return {
    grants: grants.map((list) => list.filter((rule) => !rule.includes('(')).map(normalizeRule)),
    denials: denials.map((rule) => normalizeRule(rule.replace(/\(.*/s, ''))),
    safeOnly,
  };
}

function coversServer(rule: string, server: ListedServer): boolean {
  const whole = normalizeRule(serverRule(server));
  return matchesWildcard(rule, whole) || matchesWildcard(rule, `${whole}__*`);
}

/** Whether a rule could match any tool of the server. */
export function matchesServer(rule: string, server: ListedServer): boolean {
  const [own, ...rest] = normalizeRule(rule).split('__').slice(1);
  return (
    coversServer(normalizeRule(rule), server) ||
    (rest.length > 0 && matchesWildcard(own ?? '', normalizeRule(server.name)))
  );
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
  const matches = (rule: string) =>
    coversServer(rule, server) || matchesWildcard(rule, normalizeRule(toolName(server, tool)));
  return (!safeOnly || isSafe(server, tool)) && grants.every((list) => list.some(matches)) && !denials.some(matches);
}
