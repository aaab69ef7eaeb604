import type { AgentDefinition } from '../../agent/definitions.ts';
import type { ModelFailure } from '../../agent/model.ts';
import { notices } from '../../agent/prompts/notices.ts';
import { redactReply } from '../../agent/redact-reply.ts';
import { describeCall } from '../../agent/tools/registry.ts';
import type { Outcome } from '../../store/work.ts';
import { Hold, trouble } from '../job.ts';
import { hearRemarks } from './hear.ts';
import { withdrawUnreadable } from './images.ts';
import { modelFor } from './models.ts';
import { stopped } from './outcome.ts';
import { compact, restartAfterRefusal, restartFromRecap } from './restart.ts';
import { chargeLostAttempt, checkSpending, priced } from './spending.ts';
import { doing, type Worker } from './worker.ts';

/** The share of a budget at which the agent is told to wrap up. */
const NEARLY = 0.85;
const MAX_BROKEN_OFF = 4;
/** The least time for the one turn in which an agent reads what a person has sent it back to work with. */
const FIRST_TURN_MS = 120_000;

/**
 * What has happened since this job began. Limits on failures count from there and not from the journal, so that a
 * person's answer, Retry or Resume always leads to a new request.
 */
export type Progress = { replies: number; restarted: boolean };

export function budgetLeft({ meter }: Worker) {
  const { max_tool_calls, max_wall_seconds } = meter.budget;
  return { toolCalls: max_tool_calls - meter.toolCalls, ms: max_wall_seconds * 1000 - meter.wallMs };
}

/** One request to the model, stored before anything is done about it. */
export async function takeTurn(
  worker: Worker,
  definition: AgentDefinition,
  progress: Progress,
): Promise<Outcome | undefined> {
  const { engine, transcript, signal, meter } = worker;
  if (transcript.wasRefused) return restartAfterRefusal(worker);
  const isSentBack =
    meter.returns > 0 && progress.replies === 0 && (transcript.entries.at(-1)?.kind ?? 'say') === 'say';
  const withinMs = Math.max(budgetLeft(worker).ms, isSentBack ? FIRST_TURN_MS : 0);
  if (withinMs <= 0) return stopped(worker, 'budget');
  if (Math.min(transcript.brokenOff, progress.replies) >= MAX_BROKEN_OFF) {
    return stopped(worker, 'invalid', 'Its replies kept breaking off.');
  }
  await checkSpending(worker);
  if (!transcript.reply && !transcript.asksSummary) {
    await hearRemarks(worker);
    await forewarn(worker);
  }

  const answer = await engine.model.complete({
    preamble: transcript.opening.preamble,
    messages: transcript.messages,
    signal,
    withinMs,
    onLostAttempt: (usage) => chargeLostAttempt(worker, usage),
    beforeRetry: () => checkSpending(worker),
  });
  if (answer.kind === 'failed') return recover(worker, definition, progress, answer);
  if (answer.kind === 'too_long') {
    return (await changeModel(worker, definition, progress)) ? undefined : compact(worker);
  }
  if (answer.kind === 'late') {
    await worker.record([], { wallMs: worker.meter.wallMs + withinMs });
    return stopped(worker, 'budget');
  }

  // A model can piece together a secret that it was never shown whole.
  const reply = redactReply(answer.reply, engine.settings.redact);
  const { usd, tokens } = priced(worker, reply.usage);
  const activity = doing(reply.calls[0] ? describeCall(reply.calls[0]) : 'Thinking');
  await worker.record(
    [{ kind: 'reply', reply }],
    { wallMs: worker.meter.wallMs + answer.ms, tokens, ...activity },
    { usd },
  );
  progress.replies++;
  return undefined;
}

/** Changes what the API has objected to, where the bot can. Otherwise the job waits for a person's Retry. */
async function recover(worker: Worker, definition: AgentDefinition, progress: Progress, failure: ModelFailure) {
  if (failure.blames === 'image' && (await withdrawUnreadable(worker))) return undefined;
  if (failure.blames === 'history' && worker.transcript.lastTurn >= 0 && !progress.restarted) {
    progress.restarted = true;
    return restartFromRecap(worker, worker.transcript.opening.preamble.model);
  }
  if (failure.blames && (await changeModel(worker, definition, progress))) return undefined;
  throw new Hold(trouble({ cause: 'model', reason: worker.engine.settings.redact(failure.reason) }));
}

/** Moves a conversation that its model cannot take to the model that is configured now, if that is another. */
async function changeModel(worker: Worker, definition: AgentDefinition, progress: Progress): Promise<boolean> {
  const model = modelFor(worker.engine, definition);
  if (progress.replies > 0 || model === worker.transcript.opening.preamble.model) return false;
  await restartFromRecap(worker, model);
  return true;
}

async function forewarn(worker: Worker): Promise<void> {
  const { meter, transcript, engine } = worker;
  const left = budgetLeft(worker);
  const used = Math.max(
    meter.toolCalls / meter.budget.max_tool_calls,
    meter.wallMs / 1000 / meter.budget.max_wall_seconds,
  );
  if (transcript.tokens > engine.settings.limits.compactAtTokens && transcript.lastTurn >= 0) {
    await worker.record([{ kind: 'say', text: notices.summarise(), asksSummary: true }], doing('Summing up so far'));
  } else if (!meter.warned && (used >= NEARLY || (meter.toolCalls > 0 && left.toolCalls <= 1))) {
    const seconds = Math.max(0, Math.floor(left.ms / 1000));
    await worker.say(notices.wrapUp({ toolCalls: left.toolCalls, seconds }), { warned: true });
  }
}
