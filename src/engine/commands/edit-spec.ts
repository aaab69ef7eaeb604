import { ruleProblem } from '../../agent/permissions.ts';
import { splitRules } from '../../agent/rules.ts';
import { asProse, type Problem } from '../../domain/event.ts';
import { asCriteria } from '../../plan/checks.ts';
import { oneLine } from '../../plan/format.ts';
import { type PhaseSpec, phaseSpecSchema } from '../../plan/spec.ts';
import { unique } from '../../plan/unique.ts';

type Form = { goal: string; doneWhen: string; tools: string; maxToolCalls: string; maxWallSeconds: string };
type Edited = { ok: true; spec: PhaseSpec } | { ok: false; errors: Partial<Record<keyof Form, Problem>> };

const FIELDS: Record<string, keyof Form> = {
  goal: 'goal',
  done_when: 'doneWhen',
  tools_allowed: 'tools',
  max_tool_calls: 'maxToolCalls',
  max_wall_seconds: 'maxWallSeconds',
};

/** The spec as a person has retyped it, or what is wrong with each field. */
export function editSpec(spec: PhaseSpec, form: Form): Edited {
  const lines = form.doneWhen.split(/\r?\n/).map((line) => line.replace(/^\s*[-*•]\s+/, '').trim());
  const tools = splitRules(form.tools);
  const parsed = phaseSpecSchema.safeParse({
    ...spec,
    goal: oneLine(form.goal),
    done_when: asCriteria(lines.filter(Boolean)),
    tools_allowed: unique(tools),
    budget: { max_tool_calls: Number(form.maxToolCalls), max_wall_seconds: Number(form.maxWallSeconds) },
  });
  const errors: Partial<Record<keyof Form, Problem>> = {};
  for (const issue of parsed.error?.issues ?? []) {
    const field = FIELDS[String(issue.path[issue.path[0] === 'budget' ? 1 : 0])] ?? 'goal';
    errors[field] = { kind: 'invalid-field', field };
  }
  const badRule = tools.map(ruleProblem).find(Boolean);
  if (badRule) errors.tools = asProse(badRule);
  return parsed.success && !badRule ? { ok: true, spec: parsed.data } : { ok: false, errors };
}
