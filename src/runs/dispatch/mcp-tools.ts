// The rules that a repository's MCP servers add to the specs that the bot writes.
import { isMcpName, reachesServer, safeRules, serverRule } from '../../agent/mcp/rules.ts';
import type { McpSettings } from '../../agent/mcp/server.ts';
import { DEFAULT_TOOLS, type PhaseSpec } from '../../plan/spec.ts';

export type Listed = Pick<McpSettings, 'name' | 'safe'>;

export const defaultTools = (servers: Listed[]) => [...DEFAULT_TOOLS, ...servers.map(serverRule)];

export const withSafeTools = (tools: string[], servers: Listed[]) => [...tools, ...servers.flatMap(safeRules)];

export function unlistedWarnings(spec: PhaseSpec, servers: Listed[]): string[] {
  return [...spec.tools_allowed, ...spec.tools_denied]
    .filter((rule) => isMcpName(rule) && !servers.some((server) => reachesServer(rule, server)))
    .map((rule) => `${rule} names no MCP server that team.yml lists for this repository.`);
}
