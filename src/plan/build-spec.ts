import { posix } from 'node:path';
import { checkCommands, checkLine, normaliseCriterion } from './checks.ts';
import { isEmptyField } from './empty-field.ts';
import { shorten } from './format.ts';
import { plainText } from './markdown.ts';
import { mentionedFiles } from './mentioned-files.ts';
import { indexPhases } from './phase-index.ts';
import { readBudget, readCheckpoints, readMemoryKeys, readTools } from './phase-settings.ts';
import type { Phase } from './plan.ts';
import { type Budget, DEFAULT_BUDGET, DEFAULT_CHECKPOINTS, DEFAULT_TOOLS, makeSpec, type PhaseSpec } from './spec.ts';
import { isNonAgentStep, riskCheckpoints } from './step-kinds.ts';
import { unique } from './unique.ts';

const MAX_INPUT_FILES = 20;
const MAX_INFERRED = 15;

export function pickAgent(phase: Phase, flag?: string): string {
  const named = flag?.trim() || plainText(phase.labelled.agent?.[0] ?? '').replace(/^@| ?\(.*|\.$/g, '');
  if (!isEmptyField(named)) return named.toLowerCase();
  const isDesign = /\b(?:design|ui|tokens)\b/i.test(phase.title);
  const harvests = /\b(?:harvest|extract|reverse[ -]engineer)(?:s|ing|ion)?\b/i;
  const look =
    /\b(?:colou?rs?|palette|typography|fonts?|spacing|design (?:tokens|system|language)|(?:ui|style) (?:tokens|guide))\b|\bDESIGN\.md\b/i;
  // "Extract the button into a UI package" is a refactoring, and "Extract tokens from the header" is about logins.
  const lines = [phase.title, ...phase.steps.slice(0, 2).map(({ text }) => text)];
  const isHarvest =
    /\bharvest/i.test(phase.title) ||
    (lines.some((line) => harvests.test(line)) &&
      (look.test(lines.join(' ')) || /\b(?:existing|current) (?:ui|design)\b/i.test(phase.title)));
  return isDesign && isHarvest ? 'design-archeologist' : 'executor';
}

export type SpecInput = {
  phase: Phase;
  phases: Phase[];
  planPath: string;
  findingsPath: string;
  paths: string[];
  repositoryChecks: string[];
  isDone: (phase: Phase) => boolean;
  /** The operator's default. */
  budget?: Budget;
  /** What an agent gets unless the phase says otherwise. */
  defaultTools?: readonly string[];
};

type BuiltSpec = {
  ok: true;
  spec: PhaseSpec;
  doneWhenInferred: boolean;
  /** The phase has nothing but its title to infer criteria from. */
  vague: boolean;
  /** The commands that the phase itself names. */
  ownChecks: string[];
  notForAgent: string[];
  warnings: string[];
};

export function buildSpec(input: SpecInput): BuiltSpec | { ok: false; reason: string } {
  const { phase, planPath, findingsPath, paths, defaultTools = DEFAULT_TOOLS } = input;
  const budget = readBudget(phase, input.budget ?? DEFAULT_BUDGET);
  const tools = readTools(phase, defaultTools);
  if ('problem' in budget) return { ok: false, reason: budget.problem };
  if (tools && 'problem' in tools) return { ok: false, reason: tools.problem };

  const goal = goalOf(phase.title);
  const stated = phase.labelled.criteria ?? [];
  const hasOpenWork = phase.steps.some(({ text, ticked }) => !ticked && !isNonAgentStep(text));
  const steps = phase.steps.filter(({ ticked }) => !(ticked && hasOpenWork)).map(({ text }) => text);
  const statedWork = stated.filter((line) => !isNonAgentStep(line));
  const work = statedWork.length > 0 ? statedWork : inferCriteria(steps, input);
  const criteria = work.length > 0 ? work.flatMap(normaliseCriterion) : [goal];
  const checkpoints = readCheckpoints(phase);
  const files = mentionedFiles(phase.text, paths, posix.dirname(planPath)).filter(
    (path) =>
      path !== planPath &&
      !/(?:^|\/)(?:progress\.md|\.env(?:\.local)?)$|\.(?:png|jpe?g|gif|ico|pdf|zip|lock)$/i.test(path),
  );

  const warnings = orderWarnings(input);
  if (!tools) warnings.push('The **Tools:** line names none of the agent’s tools, so the usual ones apply.');
  if (checkpoints.ignored[0]) {
    warnings.push(
      `"${shorten(checkpoints.ignored[0], 80)}" is not a checkpoint’s name, so the agent will not stop there.`,
    );
  }
  const spec = makeSpec({
    phase_id: phase.id,
    parent_plan_ref: `${planPath}#${phase.anchor}`,
    goal,
    done_when: unique([...criteria, ...input.repositoryChecks.map(checkLine)]),
    inputs: {
      files: unique([
        planPath,
        ...(paths.includes(findingsPath) ? [findingsPath] : []),
        ...files.slice(0, MAX_INPUT_FILES),
      ]),
      memory_keys: readMemoryKeys(phase),
    },
    tools_allowed: tools?.allowed ?? [...defaultTools],
    tools_denied: tools?.denied ?? [],
    budget,
    hitl_checkpoints: unique([...DEFAULT_CHECKPOINTS, ...riskCheckpoints(goal, steps), ...checkpoints.names]),
  });
  return {
    ok: true,
    spec,
    doneWhenInferred: statedWork.length === 0,
    vague: work.length === 0,
    ownChecks: checkCommands(criteria),
    notForAgent: unique([...steps, ...stated].filter(isNonAgentStep)),
    warnings,
  };
}

/** The steps that are an agent's job. Where a phase's parts have too many, their titles are used instead. */
function inferCriteria(steps: string[], { phase, phases, isDone }: SpecInput): string[] {
  const work = steps.filter((step) => !isNonAgentStep(step));
  const parts = phases.filter((part) => part.parentLine === phase.line && !isDone(part));
  if (work.length <= MAX_INFERRED || parts.length < 2) return work;
  return [
    ...parts.map(({ id, title }) => `Part ${id} is done as the plan describes it: ${goalOf(title)}`),
    ...checkCommands(work.flatMap(normaliseCriterion)).map(checkLine),
  ];
}

/** The title without an estimate or a priority, which say nothing of what to do. */
function goalOf(title: string): string {
  return (
    title.replace(/ ?[(（](?:~ ?\d[^()]*|[\d.–-]+ ?(?:h|hours?|days?|weeks?|天|小时)|priority[^()]*)[)）]$/i, '') ||
    title
  );
}

function orderWarnings({ phase, phases, isDone }: SpecInput): string[] {
  const { remainingOf, withId } = indexPhases(phases);
  const isOpen = (other: Phase) => remainingOf(other, isDone).length > 0;
  const named = (list: string[]) =>
    list.length === 1
      ? `phase ${list[0]}`
      : `phases ${list.slice(0, 8).join(', ')}${list.length > 8 ? ` and ${list.length - 8} more` : ''}`;
  const unknown = phase.dependsOn.filter((id) => withId(id).length === 0);
  const needed = phase.dependsOn.filter((id) => withId(id).some(isOpen));
  const earlier = phases
    .slice(
      0,
      phases.findIndex(({ line }) => line === phase.line),
    )
    .filter(
      ({ line, parentLine }) =>
        line !== phase.parentLine && (parentLine === undefined || parentLine === phase.parentLine),
    )
    .filter((other) => !needed.includes(other.id) && isOpen(other))
    .map(({ id }) => id);
  return [
    isOpen(phase) ? '' : `Phase ${phase.id} is already done.`,
    needed.length > 0 ? `Still open: ${named(needed)}, which this phase depends on.` : '',
    earlier.length > 0 ? `Still open: earlier ${named(earlier)}.` : '',
    unknown.length > 0 ? `This phase depends on ${named(unknown)}, which the plan does not have.` : '',
    withId(phase.id).length > 1
      ? `The plan has more than one phase ${phase.id}, and a result counts for each of them.`
      : '',
  ].filter(Boolean);
}
