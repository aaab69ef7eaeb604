import { finish, type Script } from '../model/steps.ts';
import type { Suggestion } from '../protocol.ts';
import { NEEDS_KEY, needsKey } from './moves.ts';
import { addTax, fileTicket, removeOldPrices } from './phases.ts';
import { fixFor } from './pulls.ts';
import { CLEANUP_GOAL, TAX_GOAL, TICKET_GOAL } from './repository.ts';
import { RUN_ROLES, RUN_TASK } from './run.ts';

export const SUGGESTIONS: Suggestion[] = [
  { command: '/team dispatch 2', shows: 'An agent asks you a question' },
  { command: '/team dispatch 3', shows: 'A deletion is held for approval' },
  { command: `/team run ${RUN_TASK}`, shows: 'Parallel work fails its tests and is fixed' },
  { command: '/team dispatch 5', shows: 'A call to an MCP server waits for you' },
];

const PHASES = new Map([
  [TAX_GOAL, addTax],
  [CLEANUP_GOAL, removeOldPrices],
  [TICKET_GOAL, fileTicket],
]);

/** Any other goal, task or agent is off the script. */
export const sampleScript: Script = ({ phaseId, spec, system, last, body }) => {
  // A script cannot follow steering, so it stands by its return.
  const before = body.messages.at(-2)?.content;
  const returned = Array.isArray(before) && before.at(-1);
  if (returned && returned.type === 'text' && last.includes('came in as you returned')) return { text: returned.text };
  const goal = spec?.goal ?? '';
  if (system.includes('# Your role: reviewer\n')) {
    return finish({ summary: NEEDS_KEY, decision: 'escalate', reason: NEEDS_KEY });
  }
  const role = phaseId.replace(/^[^-]+-/, '');
  const inRun = role.startsWith('task-') || goal.toLowerCase().endsWith(`: ${RUN_TASK.toLowerCase()}`);
  if (inRun) return RUN_ROLES.get(role) ?? needsKey;
  return (system.includes('# Your role: executor\n') && (PHASES.get(goal) ?? fixFor(goal))) || needsKey;
};
