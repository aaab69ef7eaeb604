import { type CheckpointKey, checkpointKey } from '../../domain/checkpoint-key.ts';
import type { Outcome } from '../../domain/outcome.ts';
import { type Done, done, type StepResult } from '../../engine/result.ts';
import { sentence } from '../../plan/format.ts';
import type { AgentReturn } from '../../plan/return.ts';
import type { AgentJob } from './job.ts';
import { alternativeTo } from './models.ts';

/** One step of the agent loop, which ends with the first that has an outcome. */
export type AgentStep = StepResult<Outcome | undefined>;

export const CONTINUE = done(undefined);

type Ending = Pick<Outcome, 'stoppedBy'> & Partial<Pick<Outcome, 'checks' | 'commit'>>;

/** The tree that counts as the agent's work. */
export const workOf = (ctx: AgentJob) => (ctx.keepsEdits ? ctx.progress.snapshot : ctx.dispatch.assignment.from);

export async function outcomeOf(ctx: AgentJob, result: AgentReturn, ending: Ending = {}): Promise<Done<Outcome>> {
  const { progress, dispatch, repo } = ctx;
  const { checks = [], commit = workOf(ctx), stoppedBy } = ending;
  return done({
    n: progress.returns + 1,
    result,
    stoppedBy,
    checks,
    commit,
    changedFiles:
      commit === dispatch.assignment.base ? 0 : (await repo.changes(dispatch.assignment.base, commit)).length,
    wallSeconds: Math.round(progress.wallMs / 1000),
    toolCalls: progress.toolCalls,
    since: progress.since,
    at: Date.now(),
  });
}

/** The return that the bot makes for an agent that has made none. */
export function stopAgent(
  ctx: AgentJob,
  stoppedBy: 'budget' | 'invalid' | 'refusal',
  detail = '',
): Promise<Done<Outcome>> {
  const { budget } = ctx.progress;
  const { model } = ctx.transcript.opening.preamble;
  const summary = {
    budget: `Stopped at its budget of ${budget.max_tool_calls} tool calls and ${budget.max_wall_seconds} s. Its work is kept.`,
    invalid: `The agent gave no valid return. ${detail}`,
    refusal: `The model refused to continue this work. ${sentence(`${model} gave ${detail ? `this reason: ${detail}` : 'no reason'}`)} The next attempt starts a new conversation, on ${alternativeTo(ctx, model)}.`,
  }[stoppedBy];
  const { phase_id } = ctx.about.spec;
  if (stoppedBy !== 'budget') ctx.log.warn({ run: ctx.run.id, phase: phase_id }, summary);
  const nothing = { artifacts: [], open_questions: [], next_phase_hint: '', decided: [], rejected: [], risks: [] };
  return outcomeOf(
    ctx,
    { phase_id, status: stoppedBy === 'budget' ? 'partial' : 'blocked', summary, ...nothing },
    { stoppedBy },
  );
}

/** The key of the `before_destructive_edit` checkpoint for a tree of this dispatch. */
export async function destructiveKey(ctx: AgentJob, commit: string): Promise<CheckpointKey> {
  return checkpointKey.destructive(ctx.dispatch.id, await ctx.repo.codeTree(commit));
}
