// What particular agents hand in, besides edits, and how the bot tests it.
import { permissionsFor } from '../../agent/permissions.ts';
import { graphProblem } from '../../pipeline/graph.ts';
import { decodeText } from '../../plan/decode.ts';
import { designTokens } from '../../plan/design-tokens.ts';
import { oneLine } from '../../plan/format.ts';
import { memoryPath, renderMemory } from '../../plan/memory.ts';
import type { AgentReturn, Task } from '../../plan/return.ts';
import { renderTaskPlan } from '../../plan/run-files.ts';
import { DEFAULT_TOOLS, READ_ONLY_TOOLS } from '../../plan/spec.ts';
import { unproven } from '../checks/evidence.ts';
import { writing } from '../push/records.ts';
import { type Crew, crewAt } from '../repository/crew.ts';
import { workOf } from './outcome.ts';
import { readInput } from './records.ts';
import { isJudge, type Worker } from './worker.ts';

/** Why a `complete` return cannot stand, in words for the agent. */
export async function flawIn(worker: Worker, claim: AgentReturn): Promise<string | undefined> {
  const { repo, run, dispatch } = worker;
  const canResolve = !worker.judges && worker.permissions.tools.some((tool) => !READ_ONLY_TOOLS.includes(tool));
  const unresolved = canResolve ? await repo.markers(workOf(worker), dispatch.assignment.conflicts) : [];
  if (unresolved.length > 0) return `There are still conflict markers in ${unresolved.join(', ')}.`;
  switch (worker.about.agent.toLowerCase()) {
    case 'planner':
      return planProblem(claim.tasks ?? [], await crewAt(repo, run.state.start.base));
    case 'verifier':
      return missingEvidence(worker, claim);
    case 'design-archeologist':
      return inventedTokens(worker);
    case 'memory-keeper':
      return misquoted(worker, claim);
    default:
      return undefined;
  }
}

/** Asked for once. After that the verdict stands, and people are told what it does not rest on. */
function missingEvidence({ about, meter }: Worker, claim: AgentReturn): string | undefined {
  if (meter.checkRounds > 0) return undefined;
  const missing = unproven(about.spec.done_when, claim).map((criterion) => `\n- ${criterion}`);
  if (missing.length === 0) return undefined;
  return `Each criterion needs an entry under evidence, word for word, met or not. These have none:${missing.join('')}`;
}

function planProblem(tasks: Task[], { agents }: Crew): string | undefined {
  const miscast = tasks.flatMap(({ id, agent = '', files }) => {
    const definition = agents.get(agent.toLowerCase());
    // The bot writes the memory-keeper's files for it.
    if (!definition || files.length === 0 || agent.toLowerCase() === 'memory-keeper') return [];
    const { tools } = permissionsFor(definition, { tools_allowed: [...DEFAULT_TOOLS], tools_denied: [] });
    if (!isJudge(agent) && tools.some((tool) => !READ_ONLY_TOOLS.includes(tool))) return [];
    return `Task ${JSON.stringify(id)} changes files, but ${agent} cannot change any. Leave out its agent, or drop the task.`;
  });
  return graphProblem(tasks, [...agents.keys()]) ?? (miscast.join('\n') || undefined);
}

/** The agent's tree, with the files that the bot writes for read-only agents. All go through `before_commit`. */
export function deliverable(worker: Worker, claim: AgentReturn): Promise<string> {
  const { request, planPath } = worker.run.origin;
  const agent = worker.about.agent.toLowerCase();
  const memories = agent === 'memory-keeper' ? (claim.memories ?? []) : [];
  const files = memories.map((memory) => writing(memoryPath(memory.key), renderMemory(memory)));
  if (agent === 'planner' && request.kind === 'draft-plan') {
    files.push(writing(planPath, renderTaskPlan(request.goal, numbered(claim.tasks ?? []))));
  }
  return worker.repo.edit(workOf(worker), files);
}

/** People dispatch phases by number and by range, whatever the planner has called them. */
function numbered(tasks: Task[]): Task[] {
  const numberOf = (id: string) => String(tasks.findIndex((task) => task.id === id) + 1);
  return tasks.map((task) => ({ ...task, id: numberOf(task.id), depends_on: task.depends_on.map(numberOf) }));
}

async function inventedTokens(worker: Worker): Promise<string | undefined> {
  const { repo, dispatch } = worker;
  const { base } = dispatch.assignment;
  const isDesign = (path: string) => /(^|\/)DESIGN\.md$/i.test(path);
  const written = (await repo.changes(base, workOf(worker))).find(({ path }) => isDesign(path))?.path ?? 'DESIGN.md';
  const bytes = await repo.read(workOf(worker), written);
  if (!bytes) return 'There is no DESIGN.md.';
  const tokens = designTokens(decodeText(bytes));
  if (!tokens.ok) return tokens.reason;
  const invented: string[] = [];
  for (const value of tokens.values) if (!(await repo.contains(base, value, [written]))) invented.push(value);
  return invented.length > 0
    ? `These values in ${written} occur nowhere in the code: ${invented.join(', ')}.`
    : undefined;
}

async function misquoted(worker: Worker, { memories = [] }: AgentReturn): Promise<string | undefined> {
  for (const { key, quote, source } of memories) {
    const bytes = await readInput(worker, source.replace(/[#:].*$/, ''));
    if (!bytes) return `The source of the memory "${key}", ${source}, is not a file in the repository.`;
    if (!oneLine(decodeText(bytes)).includes(oneLine(quote))) {
      return `The quote of the memory "${key}" is not in ${source} word for word.`;
    }
  }
  const paths = memories.map(({ key }) => memoryPath(key));
  return new Set(paths).size < paths.length ? 'Two memories have the same key.' : undefined;
}
