import { LRUCache } from 'lru-cache';
import { type AgentDefinition, isAgentFile, withRepositoryAgents } from '../../agent/definitions.ts';
import { decodeText } from '../../plan/decode.ts';
import type { Reader } from '../../workspace/git/reader.ts';
import { Refusal } from '../errors.ts';

const GUIDES = ['AGENTS.md', 'CLAUDE.md', '.claude/CLAUDE.md'];
const COMMITS_KEPT = 16;

export type Crew = ReturnType<typeof withRepositoryAgents> & { guide?: string };

const crews = new LRUCache<string, Crew>({ max: COMMITS_KEPT });

/** The agents and their guide. They come from the base branch, so that no agent can rewrite its successors. */
export async function crewAt(reader: Reader, baseCommit: string): Promise<Crew> {
  const known = crews.get(baseCommit);
  if (known) return known;
  const paths = [...(await reader.list(baseCommit)).keys()];
  const definitions = paths.filter(isAgentFile);
  const guides = GUIDES.flatMap((guide) => paths.filter((path) => path.toLowerCase() === guide.toLowerCase()));
  const texts = [...(await reader.readMany(baseCommit, guides)).values()].map(decodeText);
  const crew = {
    ...withRepositoryAgents(await reader.readMany(baseCommit, definitions)),
    guide: [...new Set(texts)].join('\n\n') || undefined,
  };
  crews.set(baseCommit, crew);
  return crew;
}

/** In any letter case. Throws a Refusal for one that is unknown or broken. */
export function agentNamed({ agents, broken }: Crew, name: string): AgentDefinition {
  const fault = broken.find((file) => file.name.toLowerCase() === name.toLowerCase());
  if (fault) throw new Refusal(`The agent "${name}" cannot be used, as ${fault.path} is broken: ${fault.reason}`);
  const agent = agents.get(name.toLowerCase());
  if (!agent) throw new Refusal(`There is no agent "${name}". Pick one of: ${[...agents.keys()].sort().join(', ')}.`);
  return agent;
}
