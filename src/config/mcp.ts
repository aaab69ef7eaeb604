import type { McpSettings } from '../agent/mcp/settings.ts';
import { resolvePath } from './files.ts';
import { isDistinctive } from './redact.ts';
import type { RepositoryEntry } from './team-schema.ts';

type Sources = {
  folder: string;
  secret(variable: string, ...keys: string[]): string;
  complain(keys: PropertyKey[], fault: string): void;
};

const PROGRAM_KEYS = ['args', 'env', 'env_from'] as const;
const HTTP_KEYS = ['token_from', 'headers', 'headers_from'] as const;

export function mcpSettings(entries: RepositoryEntry['mcp'], { folder, secret, complain }: Sources): McpSettings[] {
  return Object.entries(entries).map(([name, entry]) => {
    const { command = '', url, safe } = entry;
    if (!command === !url) complain(['mcp', name], 'needs either a command or a url.');
    if (url && (new URL(url).username || new URL(url).password)) {
      complain(['mcp', name, 'url'], 'must not hold credentials. Use token_from or headers_from.');
    }
    for (const key of url ? PROGRAM_KEYS : HTTP_KEYS) {
      if (Object.keys(entry[key] ?? {}).length === 0) continue;
      complain(['mcp', name, key], `is only for a server with a ${url ? 'command' : 'url'}.`);
    }
    const redactable = (variable: string, ...keys: string[]) => {
      const value = secret(variable, 'mcp', name, ...keys);
      if (value && !isDistinctive(value)) {
        complain(['mcp', name, ...keys], 'is too short or plain to be redacted. Use a longer secret.');
      }
      return value;
    };
    const secrets = (key: 'env_from' | 'headers_from') =>
      Object.fromEntries(Object.entries(entry[key]).map(([own, variable]) => [own, redactable(variable, key, own)]));
    if (url) {
      const bearer = entry.token_from && { authorization: `Bearer ${redactable(entry.token_from, 'token_from')}` };
      return { name, safe, via: { url, headers: { ...entry.headers, ...secrets('headers_from'), ...bearer } } };
    }
    const located = (word: string) => (/^(\.\.?(\/|$)|~\/)/.test(word) ? resolvePath(folder, word) : word);
    const program = command.includes('/') ? resolvePath(folder, command) : command;
    const env = { ...entry.env, ...secrets('env_from') };
    return { name, safe, via: { command: program, args: entry.args.map(located), env } };
  });
}
