// Steps 1 to 3 of a dispatch, with no model call. The `spec` command and Slack both come through here.
import { buildSpec, pickAgent } from '../../plan/build-spec.ts';
import { locatePlan, type PlanLocation } from '../../plan/location.ts';
import { memoryPath } from '../../plan/memory.ts';
import { MAX_PLAN_BYTES, MAX_PLAN_LINES, type Phase, parsePlan } from '../../plan/plan.ts';
import { phaseStates } from '../../plan/progress.ts';
import { PROJECT_FILES, proposeCommands } from '../../plan/project.ts';
import type { AgentReturn } from '../../plan/return.ts';
import type { Budget } from '../../plan/spec.ts';
import { decodeText, splitLines } from '../../plan/text.ts';
import type { Proposal } from '../../store/work.ts';
import { Refusal } from '../engine.ts';
import { defaultTools, type Listed, unlistedWarnings } from './mcp-tools.ts';

/** A tree, in a commit or on disk. */
export type Files = { paths: string[]; read(path: string): Promise<Uint8Array | undefined> };

type Plan = Extract<PlanLocation, { ok: true }> & {
  files: Files;
  phases: Phase[];
  stateOf(phase: Phase): AgentReturn['status'] | 'open';
  isDone(phase: Phase): boolean;
};

export class NoPlan extends Refusal {}

export async function readText(files: Files, path: string): Promise<string | undefined> {
  const bytes = files.paths.includes(path) ? await files.read(path) : undefined;
  return bytes && decodeText(bytes);
}

export async function findPlan(files: Files, flag?: string): Promise<PlanLocation> {
  return locatePlan(files.paths, { flag, activePlan: await readText(files, '.planning/.active_plan') });
}

/** Throws a Refusal when there is no plan to read. */
export async function readPhases(files: Files, flag?: string): Promise<Plan> {
  const location = await findPlan(files, flag);
  if (!location.ok) throw location.missing ? new NoPlan(location.reason) : new Refusal(location.reason);
  const bytes = await files.read(location.planPath);
  if (!bytes) throw new Refusal(`${location.planPath} is not a file in the repository. Commit the plan itself.`);
  if (bytes.length > MAX_PLAN_BYTES) {
    const [size, limit] = [bytes.length, MAX_PLAN_BYTES].map((count) => Math.ceil(count / 1024));
    throw new Refusal(`${location.planPath} has ${size} KB, and a plan may have ${limit} KB. Split it.`);
  }
  const text = decodeText(bytes);
  const lines = splitLines(text).length;
  if (lines > MAX_PLAN_LINES) {
    throw new Refusal(`${location.planPath} has ${lines} lines, and a plan may have ${MAX_PLAN_LINES}. Split it.`);
  }
  const recorded = phaseStates((await readText(files, location.progressPath)) ?? '');
  const stateOf = (phase: Phase) => (phase.done ? 'complete' : (recorded.get(phase.id.toLowerCase()) ?? 'open'));
  const isDone = (phase: Phase) => stateOf(phase) === 'complete';
  return { ...location, files, phases: parsePlan(text).phases, stateOf, isDone };
}

/** The setup and test commands that the repository's own files declare. */
export async function declaredCommands(files: Files): Promise<{ setup: string[]; checks: string[] }> {
  const texts = await Promise.all(PROJECT_FILES.map(async (path) => [path, await readText(files, path)] as const));
  const found = texts.flatMap(([path, text]) => (text === undefined ? [] : [[path, text] as const]));
  return proposeCommands(new Map(found), files.paths);
}

type Named = { agents: Map<string, { name: string }>; broken: { path: string; name: string; reason: string }[] };

/** The agent's name as its definition spells it. Throws a Refusal for one that is unknown or broken. */
export function agentNamed({ agents, broken }: Named, name: string): string {
  const fault = broken.find((file) => file.name.toLowerCase() === name.toLowerCase());
  if (fault) throw new Refusal(`The agent "${name}" cannot be used, as ${fault.path} is broken: ${fault.reason}`);
  const agent = agents.get(name.toLowerCase());
  if (!agent) throw new Refusal(`There is no agent "${name}". Pick one of: ${[...agents.keys()].sort().join(', ')}.`);
  return agent.name;
}

export function propose(
  plan: Plan,
  phase: Phase,
  options: { agents: Named; agent?: string; repositoryChecks: string[]; budget?: Budget; servers: Listed[] },
): Proposal & Required<Pick<Proposal, 'doubts'>> {
  const agent = agentNamed(options.agents, pickAgent(phase, options.agent));
  const { paths } = plan.files;
  const built = buildSpec({
    ...plan,
    phase,
    paths,
    repositoryChecks: options.repositoryChecks,
    budget: options.budget,
    defaultTools: defaultTools(options.servers),
  });
  if (!built.ok) throw new Refusal(built.reason);
  const { spec, ownChecks, doneWhenInferred, vague, notForAgent } = built;
  const forgotten = spec.inputs.memory_keys.filter((key) => !paths.includes(memoryPath(key)));
  const warnings = [
    ...built.warnings,
    ...unlistedWarnings(spec, options.servers),
    ...forgotten.map((key) => `There is no memory "${key}" to recall.`),
  ];
  return { agent, spec, ownChecks, doubts: { doneWhenInferred, vague, notForAgent, warnings } };
}
