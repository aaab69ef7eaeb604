import { type PhaseSpec, READ_ONLY_TOOLS } from '../plan/spec.ts';
import type { AgentDefinition } from './definitions.ts';
import { isMcpName, type McpRules, mcpRules } from './mcp-rules.ts';
import { parseRule, pathMatcher, type Rule, TOOL_NAMES, type ToolName, toolsNamedBy } from './rules.ts';

/** A call needs a grant from every list in `grants`, and no match in any list in `denials`. */
export type Permissions = { tools: string[]; grants: Rule[][]; denials: Rule[][]; mcp: McpRules };

const FAMILY: Record<ToolName, ToolName> = {
  Read: 'Read',
  Glob: 'Read',
  Grep: 'Read',
  Edit: 'Edit',
  Write: 'Edit',
  Bash: 'Bash',
};

export function permissionsFor(
  definition: Pick<AgentDefinition, 'tools' | 'disallowedTools'>,
  spec: Pick<PhaseSpec, 'tools_allowed' | 'tools_denied'>,
): Permissions {
  const grants = [definition.tools, spec.tools_allowed].map((list) => list.flatMap((rule) => parseRule(rule) ?? []));
  // A denial that cannot be parsed must not fail open, so it denies the whole tool.
  const denials = [definition.disallowedTools, spec.tools_denied].map((list) =>
    list.flatMap((rule): Rule[] => parseRule(rule) ?? toolsNamedBy(rule).map((tool) => ({ tool }))),
  );
  const tools = TOOL_NAMES.filter(
    (tool) =>
      grants.every((list) => grantsFor(list, tool).length > 0) &&
      !denials.flat().some((rule) => rule.pattern === undefined && [tool, FAMILY[tool]].includes(rule.tool)),
  );
  const [own = []] = grants;
  const [ownDenials = []] = denials;
  const denies = (tool: ToolName) =>
    ownDenials.some((rule) => !rule.pattern && [tool, FAMILY[tool]].includes(rule.tool));
  const isReadOnly = own.every(({ tool }) => READ_ONLY_TOOLS.includes(tool) || denies(tool));
  const denied = [...definition.disallowedTools, ...spec.tools_denied];
  return { tools, grants, denials, mcp: mcpRules([definition.tools, spec.tools_allowed], denied, isReadOnly) };
}

/** What is wrong with a rule that a person typed, if anything. */
export function ruleProblem(rule: string): string | undefined {
  if (isMcpName(rule)) {
    return rule.includes('(') ? `"${rule}" takes no brackets. Write mcp__server or mcp__server__tool.` : undefined;
  }
  if (toolsNamedBy(rule).length === 0) return `"${rule}" names no tool. The tools are ${TOOL_NAMES.join(', ')}.`;
  const rules = parseRule(rule);
  if (!rules) return `"${rule}" is not a rule. Write a tool's name, or a form like Bash(npm test:*) or Edit(src/**).`;
  if (rules.some(({ tool, pattern = '' }) => tool !== 'Bash' && /^(~\/|\.\.\/|\/\/(?!\*\*\/))/.test(pattern))) {
    return `"${rule}" points outside the repository, where agents cannot go. Give a path from the repository's root.`;
  }
  return undefined;
}

/** `Edit(path)` also grants Write there, and `Read(path)` Glob and Grep. A bare name grants only itself. */
export function grantsFor(list: Rule[], tool: ToolName): Rule[] {
  return list.filter((rule) => rule.tool === tool || (rule.pattern !== undefined && rule.tool === FAMILY[tool]));
}

export const patternsOf = (rules: Rule[]) => rules.flatMap((rule) => rule.pattern ?? []);

export const isUnlimited = (rules: Rule[]) => rules.some((rule) => rule.pattern === undefined);

/** One list of patterns for each source, so that a `!` in one cannot reopen what another denies. */
export function deniedPaths(permissions: Permissions, tool: ToolName): string[][] {
  // What may not be read may not be changed either.
  const families = READ_ONLY_TOOLS.includes(tool) ? ['Read'] : ['Read', 'Edit'];
  return permissions.denials
    .flatMap((list) => families.map((family) => patternsOf(list.filter((rule) => FAMILY[rule.tool] === family))))
    .filter((patterns) => patterns.length > 0);
}

/** Whether a file tool may touch a path, given from the workspace's root. */
export function pathFilter(permissions: Permissions, tool: ToolName): (path: string) => boolean {
  const denied = deniedPaths(permissions, tool).map((patterns) => pathMatcher(patterns, 'deny'));
  const allowed = permissions.grants
    .map((list) => grantsFor(list, tool))
    .filter((rules) => !isUnlimited(rules))
    .map((rules) => pathMatcher(patternsOf(rules), 'allow'));
  // Rules cover only the repository. The workspace decides what is accessible outside it.
  return (path) =>
    /^(\/|\.\.(\/|$))/.test(path) ||
    (allowed.every((matches) => matches(path)) && !denied.some((matches) => matches(path)));
}
