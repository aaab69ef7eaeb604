// The rules that a repository's MCP servers add to the specs that the bot writes.

import { isMcpName, type ListedServer, matchesServer, safeRules, serverRule } from '../../agent/mcp-rules.ts';
import type { Warning } from '../../domain/event.ts';
import { DEFAULT_TOOLS, type PhaseSpec } from '../../plan/spec.ts';

export const defaultTools = (servers: ListedServer[]) => [...DEFAULT_TOOLS, ...servers.map(serverRule)];

export const withSafeTools = (tools: string[], servers: ListedServer[]) => [...tools, ...servers.flatMap(safeRules)];

export function unlistedWarnings(spec: PhaseSpec, servers: ListedServer[]): Warning[] {
  return [...spec.tools_allowed, ...spec.tools_denied]
    .filter((rule) => isMcpName(rule) && !servers.some((server) => matchesServer(rule, server)))
    .map((rule) => ({ kind: 'mcp-server-unlisted', rule }));
}
