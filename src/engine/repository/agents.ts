import { LRUCache } from 'lru-cache';
import { type AgentDefinition, isAgentFile, withRepositoryAgents } from '../../agent/definitions.ts';
import { decodeText } from '../../plan/decode.ts';
import type { Reader } from '../../workspace/git/reader.ts';
import { Refusal } from '../errors.ts';

const GUIDES = ['AGENTS.md', 'CLAUDE.md', '.claude/CLAUDE.md'];
const COMMITS_KEPT = 16;

export type AgentRegistry = ReturnType<typeof withRepositoryAgents> & { guide?: string };

const registries = new LRUCache<string, AgentRegistry>({ max: COMMITS_KEPT });

/** The agents and their guide. They come from the base branch, so that no agent can rewrite its successors. */
export async function agentsAt(reader: Reader, baseCommit: string): Promise<AgentRegistry> {
  const known = registries.get(baseCommit);
  if (known) return known;
  const paths = [...(await reader.list(baseCommit)).keys()];
  const definitions = paths.filter(isAgentFile);
  const guides = GUIDES.flatMap((guide) => paths.filter((path) => path.toLowerCase() === guide.toLowerCase()));
  const texts = [...(await reader.readMany(baseCommit, guides)).values()].map(decodeText);
  const registry = {
    ...withRepositoryAgents(await reader.readMany(baseCommit, definitions)),
    guide: [...new Set(texts)].join('\n\n') || undefined,
  };
  registries.set(baseCommit, registry);
  return registry;
}

/** In any letter case. Throws a Refusal for one that is unknown or broken. */
export function agentNamed({ agents, broken }: AgentRegistry, name: string): AgentDefinition {
  const fault = broken.find((file) => file.name.toLowerCase() === name.toLowerCase());
  if (fault) throw new Refusal({ kind: 'agent-broken', name, path: fault.path, detail: fault.reason });
  const agent = agents.get(name.toLowerCase());
  if (!agent) throw new Refusal({ kind: 'agent-unknown', name, known: [...agents.keys()].sort() });
  return agent;
}
