import { isAgentFile, withRepositoryAgents } from '../agent/definitions.ts';
import { type Invocation, readEnvironment } from '../config/environment.ts';
import { isSameRepository, nameRepositories, parseAddress } from '../config/repositories.ts';
import { readTeamFile } from '../config/team-file.ts';
import { declaredCommands, type Files } from '../engine/repository/files.ts';
import { resolvePhase } from '../plan/resolve.ts';
import { specToYaml } from '../plan/spec.ts';
import { describe } from '../slack/wording/describe.ts';
import { readPhases } from '../workflows/dispatch/plan.ts';
import { propose } from '../workflows/dispatch/propose.ts';
import { type LocalTree, localTree } from './local-files.ts';

export type SpecOptions = { plan?: string; agent?: string; json?: boolean };

const place = ({ id, title, line }: { id: string; title: string; line: number }) => ({ id, title, line });
const printJson = (value: unknown) => console.log(JSON.stringify(value, null, 2));

export async function printSpec(invocation: Invocation, query: string, options: SpecOptions): Promise<void> {
  const tree = await localTree(invocation.cwd, options.plan);
  const plan = await readPhases(tree.files, tree.plan);
  const resolved = resolvePhase(plan.phases, query);
  if (!resolved.ok) {
    const { refused, candidates } = resolved;
    process.exitCode = 1;
    if (options.json) return printJson({ refused, candidates: candidates.map(place) });
    const fault = refused === 'ambiguous' ? 'More than one phase' : 'No phase';
    const next = candidates.length > 0 ? 'Pick one of:' : 'Give it headings such as "## Phase 1: Title".';
    console.error(`${fault} of ${plan.planPath} matches "${query}". ${next}`);
    for (const { id, title, line } of candidates) console.error(`  ${id}: ${title} (line ${line})`);
    return;
  }

  const { budget, checks, servers } = operatorSettings(invocation, tree);
  const { agent, spec, doubts } = propose(plan, resolved.phase, {
    agents: await agentsOf(tree.files),
    agent: options.agent,
    repositoryChecks: checks ?? (await declaredCommands(tree.files)).checks,
    budget,
    servers,
  });
  if (options.json) {
    return printJson({ phase: place(resolved.phase), agent, done_when_inferred: doubts.doneWhenInferred, spec });
  }
  const notes = [
    `Agent: ${agent}`,
    ...(doubts.doneWhenInferred ? ['done_when is inferred, as the phase has no "Done when". Confirm it.'] : []),
    ...doubts.notForAgent.map((bullet) => `Not an agent's job: ${bullet}`),
    ...doubts.warnings.map(describe),
  ];
  process.stdout.write(`${notes.join('\n').replace(/^/gm, '# ')}\n${specToYaml(spec)}`);
}

/** The budget in team.yml, and the checks and MCP servers that it sets for this repository, or else for the default one. */
function operatorSettings(invocation: Invocation, { root, origin }: LocalTree) {
  const environment = readEnvironment(invocation);
  const file = readTeamFile(environment);
  const repositories = nameRepositories(environment, file, []);
  const here = [root, origin && parseAddress(origin, root)?.url];
  const own = repositories.find(({ url }) => here.some((other) => other && isSameRepository(url, other)));
  const entry = (own ?? repositories[0])?.entry;
  const servers = Object.entries(entry?.mcp ?? {}).map(([name, { safe }]) => ({ name, safe }));
  return { budget: file.team.budget, checks: entry?.checks, servers };
}

async function agentsOf(files: Files) {
  const definitions = new Map<string, Uint8Array>();
  for (const path of files.paths.filter(isAgentFile)) {
    const bytes = await files.read(path);
    if (bytes) definitions.set(path, bytes);
  }
  return withRepositoryAgents(definitions);
}
