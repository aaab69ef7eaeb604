// The specs that the bot writes itself, outside the stages of a run.
import type { Limits } from '../../pipeline/limits.ts';
import { checkCommands, checkLine, normaliseCriterion } from '../../plan/checks.ts';
import { oneLine } from '../../plan/format.ts';
import type { Task } from '../../plan/return.ts';
import { makeSpec, type PhaseSpec, READ_ONLY_TOOLS } from '../../plan/spec.ts';
import { unique } from '../../plan/unique.ts';
import type { Proposal } from '../../store/work.ts';
import type { Engine } from '../engine.ts';

export const CONFLICT_ATTEMPTS = 3;

type Fields = Parameters<typeof makeSpec>[0] & { files?: string[] };

/** For a dispatch whose work, if any, is approved as part of a larger whole. */
export function supporting(engine: Engine, agent: string, { files = [], ...fields }: Fields): Proposal {
  const spec = makeSpec({
    budget: engine.settings.budget,
    hitl_checkpoints: ['before_destructive_edit'],
    inputs: { files: unique(files), memory_keys: [] },
    ...fields,
    goal: oneLine(fields.goal),
  });
  return { agent, spec, ownChecks: checkCommands(spec.done_when) };
}

/** What a card approves for dispatches that follow from these specs. */
export function limitsFrom(agents: string[], specs: PhaseSpec[], more: { checks: string[]; attempts: number }): Limits {
  const criteria = unique(specs.flatMap((spec) => spec.done_when));
  const most = (key: keyof PhaseSpec['budget']) => Math.max(...specs.map((spec) => spec.budget[key]));
  return {
    agents: unique(agents),
    tools: unique([...READ_ONLY_TOOLS, ...specs.flatMap((spec) => spec.tools_allowed)]),
    budget: { max_tool_calls: most('max_tool_calls'), max_wall_seconds: most('max_wall_seconds') },
    checks: unique([...more.checks, ...checkCommands(criteria)]),
    criteria,
    attempts: more.attempts,
  };
}

export function planDraft(engine: Engine, goal: string, planPath: string): Proposal {
  return supporting(engine, 'planner', {
    phase_id: 'plan',
    parent_plan_ref: planPath,
    goal: `Draft a whole plan for this repository, each task a phase: ${goal}`,
    done_when: ['Every phase can be done by one agent, and has criteria that can be tested'],
    tools_allowed: READ_ONLY_TOOLS,
    hitl_checkpoints: ['before_commit', 'before_destructive_edit'],
  });
}

export function specDraft(engine: Engine, { spec }: Proposal): Proposal {
  return supporting(engine, 'planner', {
    phase_id: `${spec.phase_id}-draft`,
    parent_plan_ref: spec.parent_plan_ref,
    goal: `Draft the spec of this one vague phase, as exactly one task: ${spec.goal}`,
    done_when: ['There is exactly one task, with criteria that can be tested and the files that matter'],
    files: spec.inputs.files,
    tools_allowed: READ_ONLY_TOOLS,
  });
}

/** A vague phase, as the planner would put it. */
export function drafted(vague: Proposal, tasks: Task[], repositoryChecks: string[]): Proposal {
  const criteria = tasks.flatMap((task) => task.done_when).flatMap(normaliseCriterion);
  const files = unique([...vague.spec.inputs.files, ...tasks.flatMap((task) => task.files)]);
  const spec = makeSpec({
    ...vague.spec,
    goal: oneLine(tasks.map((task) => task.title).join('; ')),
    done_when: unique([...criteria, ...repositoryChecks.map(checkLine)]),
    inputs: { ...vague.spec.inputs, files },
  });
  const warnings = ['The planner drafted this goal and these criteria.', ...(vague.doubts?.warnings ?? [])];
  const doubts = { doneWhenInferred: false, vague: false, notForAgent: vague.doubts?.notForAgent ?? [], warnings };
  return { agent: vague.agent, spec, ownChecks: checkCommands(criteria), doubts };
}

/** Mends the clash between the work of `spec` and work that landed meanwhile, with no more rights than it had. */
export function resolver(phaseId: string, { spec, ownChecks }: Proposal, files: string[]): Proposal {
  const checks = checkCommands(spec.done_when).map(checkLine);
  const resolving = makeSpec({
    ...spec,
    phase_id: phaseId,
    goal: `Resolve the merge conflict with other work, keeping both sides: ${spec.goal}`,
    done_when: ['No conflict marker is left, and what each side set out to do is kept', ...checks],
    inputs: { ...spec.inputs, files: unique([...files, ...spec.inputs.files]) },
    hitl_checkpoints: ['before_destructive_edit'],
  });
  return { agent: 'executor', spec: resolving, ownChecks };
}

export function standInReview(phaseId: string, spec: PhaseSpec): Proposal {
  const reviewing = makeSpec({
    phase_id: phaseId,
    parent_plan_ref: spec.parent_plan_ref,
    goal: `Decide in a person's place on the result of: ${spec.goal}`,
    done_when: ['The decision is approve, reject or escalate, with its reason'],
    inputs: spec.inputs,
    budget: spec.budget,
    tools_allowed: READ_ONLY_TOOLS,
    hitl_checkpoints: ['before_destructive_edit'],
  });
  return { agent: 'reviewer', spec: reviewing, ownChecks: [] };
}
