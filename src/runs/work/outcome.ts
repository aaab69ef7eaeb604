import { sentence } from '../../plan/format.ts';
import type { AgentReturn } from '../../plan/return.ts';
import type { Outcome } from '../../store/work.ts';
import { hashOf } from '../hash.ts';
import { alternativeTo } from './models.ts';
import type { Worker } from './worker.ts';

type Ending = Pick<Outcome, 'stoppedBy'> & Partial<Pick<Outcome, 'checks' | 'commit'>>;

/** The tree that counts as the agent's work. */
export const workOf = (worker: Worker) => (worker.judges ? worker.dispatch.assignment.from : worker.meter.snapshot);

export async function outcomeOf(worker: Worker, result: AgentReturn, ending: Ending = {}): Promise<Outcome> {
  const { meter, dispatch, repo } = worker;
  const { checks = [], commit = workOf(worker), stoppedBy } = ending;
  return {
    n: meter.returns + 1,
    result,
    stoppedBy,
    checks,
    commit,
    changedFiles:
      commit === dispatch.assignment.base ? 0 : (await repo.changes(dispatch.assignment.base, commit)).length,
    wallSeconds: Math.round(meter.wallMs / 1000),
    toolCalls: meter.toolCalls,
    since: meter.since,
    at: Date.now(),
  };
}

/** The return that the bot makes for an agent that has made none. */
export function stopped(worker: Worker, stoppedBy: 'budget' | 'invalid' | 'refusal', detail = ''): Promise<Outcome> {
  const { budget } = worker.meter;
  const { model } = worker.transcript.opening.preamble;
  const summary = {
    budget: `Stopped at its budget of ${budget.max_tool_calls} tool calls and ${budget.max_wall_seconds} s. Its work is kept.`,
    invalid: `The agent gave no valid return. ${detail}`,
    refusal: `The model refused to go on with this work. ${sentence(`${model} gave ${detail ? `this reason: ${detail}` : 'no reason'}`)} The next attempt starts a new conversation, on ${alternativeTo(worker.engine, model)}.`,
  }[stoppedBy];
  const { phase_id } = worker.about.spec;
  if (stoppedBy !== 'budget') worker.engine.log.warn({ run: worker.run.id, phase: phase_id }, summary);
  const nothing = { artifacts: [], open_questions: [], next_phase_hint: '', decided: [], rejected: [], risks: [] };
  return outcomeOf(
    worker,
    { phase_id, status: stoppedBy === 'budget' ? 'partial' : 'blocked', summary, ...nothing },
    { stoppedBy },
  );
}

/** The key of the `before_destructive_edit` checkpoint for a tree of this dispatch. */
export async function destructiveKey(worker: Worker, commit: string): Promise<string> {
  return `destructive:${hashOf(worker.dispatch.id, await worker.repo.codeTree(commit))}`;
}
