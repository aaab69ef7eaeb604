// Steps 2 and 3 of a dispatch, with no model call. The `spec` command and Slack both come through here.

import type { ListedServer } from '../../agent/mcp-rules.ts';
import { buildSpec, pickAgent } from '../../plan/build-spec.ts';
import { memoryPath } from '../../plan/memory.ts';
import type { Phase } from '../../plan/plan.ts';
import type { Budget } from '../../plan/spec.ts';
import type { Proposal } from '../../store/work.ts';
import { Refusal } from '../errors.ts';
import { agentNamed, type Crew } from '../repository/crew.ts';
import type { Plan } from '../repository/plan.ts';
import { defaultTools, unlistedWarnings } from './mcp-tools.ts';

export function propose(
  plan: Plan,
  phase: Phase,
  options: { agents: Crew; agent?: string; repositoryChecks: string[]; budget?: Budget; servers: ListedServer[] },
): Proposal & Required<Pick<Proposal, 'doubts'>> {
  const agent = agentNamed(options.agents, pickAgent(phase, options.agent)).name;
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
  const { fingerprint, doubtful } = plan.recorded.get(phase) ?? {};
  const doubt = `${plan.progressPath} has a complete result that may be for phase ${phase.id}, but the plan has changed since, so it does not count. If this work is done, reject this and mark the phase complete in ${plan.planPath}.`;
  const warnings = [
    ...(doubtful ? [doubt] : []),
    ...built.warnings,
    ...unlistedWarnings(spec, options.servers),
    ...forgotten.map((key) => `There is no memory "${key}" to recall.`),
  ];
  return { agent, spec, ownChecks, fingerprint, doubts: { doneWhenInferred, vague, notForAgent, warnings } };
}
