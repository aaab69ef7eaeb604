import { costUsd } from '../../agent/model.ts';
import { notices } from '../../agent/notices.ts';
import { describeCall } from '../../agent/tools.ts';
import { mapText } from '../../plan/text.ts';
import { spent } from '../../store/spending.ts';
import type { Outcome } from '../../store/work.ts';
import { approves, Hold, need, trouble } from '../job.ts';
import { hearRemarks } from './hear.ts';
import { withdrawUnreadable } from './images.ts';
import { stopped } from './outcome.ts';
import type { Entry, Transcript } from './transcript.ts';
import { doing, type Worker } from './worker.ts';

/** The share of a budget at which the agent is told to wrap up. */
const NEARLY = 0.85;
const MAX_BROKEN_OFF = 4;
const RECAP_CHARS = 12_000;

export function budgetLeft({ meter }: Worker) {
  const { max_tool_calls, max_wall_seconds } = meter.budget;
  return { toolCalls: max_tool_calls - meter.toolCalls, ms: max_wall_seconds * 1000 - meter.wallMs };
}

/** One request to the model, stored before anything is done about it. */
export async function takeTurn(worker: Worker): Promise<Outcome | undefined> {
  const { engine, transcript, signal } = worker;
  const left = budgetLeft(worker);
  if (left.ms <= 0) return stopped(worker, 'budget');
  if (transcript.brokenOff >= MAX_BROKEN_OFF) return stopped(worker, 'invalid', 'Its replies kept breaking off.');
  await checkSpending(worker);
  if (!transcript.reply && !transcript.asksSummary) {
    await hearRemarks(worker);
    await forewarn(worker);
  }

  const { preamble } = transcript.opening;
  const answer = await engine.model({ preamble, messages: transcript.messages, signal, withinMs: left.ms });
  if (answer.kind === 'failed' && answer.blamesImage && (await withdrawUnreadable(worker))) return undefined;
  if (answer.kind === 'failed')
    throw new Hold(trouble({ cause: 'model', reason: engine.settings.redact(answer.reason) }));
  if (answer.kind === 'too_long') return compact(worker);
  if (answer.kind === 'late') {
    await worker.record([], { wallMs: worker.meter.wallMs + left.ms });
    return undefined;
  }

  // A model can piece together a secret that it was never shown whole.
  const reply = mapText(answer.reply, engine.settings.redact);
  const price = engine.settings.prices[preamble.model];
  const usd = price ? costUsd(reply.usage, price) : 0;
  const tokens = worker.meter.tokens + Object.values(reply.usage).reduce((sum, count) => sum + count, 0);
  const activity = doing(reply.calls[0] ? describeCall(reply.calls[0]) : 'Thinking');
  await worker.record(
    [{ kind: 'reply', reply }],
    { wallMs: worker.meter.wallMs + answer.ms, tokens, ...activity },
    { usd },
  );
  return undefined;
}

/** Each approval lets a run spend one more cap's worth. */
async function checkSpending(worker: Worker): Promise<void> {
  const { store, settings } = worker.engine;
  const { day, dayUsd, runUsd } = await spent(store.db, worker.run.id);
  const caps = [
    { scope: 'run' as const, period: 'run', spentUsd: runUsd, capUsd: settings.caps.runUsd },
    { scope: 'day' as const, period: day, spentUsd: dayUsd, capUsd: settings.caps.dayUsd },
  ];
  for (const { period, ...shown } of caps) {
    const times = Math.floor(shown.spentUsd / shown.capUsd);
    if (times < 1) continue;
    const ask = {
      key: `spending:${period}:${times}`,
      name: 'spending_cap',
      shown: { kind: 'spending' as const, ...shown },
    };
    if (!approves(await need(worker, ask))) throw new Hold(ask);
  }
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
    await worker.say(notices.wrapUp({ toolCalls: left.toolCalls, seconds: Math.floor(left.ms / 1000) }), {
      warned: true,
    });
  }
}

/** Opens a new conversation from the agent's summary, or from the bot's recap where there was no room for one. */
export async function compact(worker: Worker): Promise<Outcome | undefined> {
  const { opening, lastTurn, reply, asksSummary } = worker.transcript;
  if (lastTurn < 0) {
    return stopped(worker, 'invalid', "Its spec, guide and notes alone do not fit the model's context.");
  }
  const brief = opening.brief ?? opening.text;
  const summary = (asksSummary && reply?.stop === 'done' && reply.text) || recap(worker.transcript);
  const text = notices.afterCompaction(brief, summary);
  // Steering and files are given again whole, as a summary may drop them.
  await worker.record([{ kind: 'open', preamble: opening.preamble, text, brief }], { warned: false, heard: 0 });
  return undefined;
}

function recap({ opening, entries }: Transcript): string {
  const earlier = opening.brief ? opening.text.replace(opening.brief, '') : '';
  const told = entries.flatMap((entry) => (entry.kind === 'say' && !entry.asksSummary ? [entry.text] : []));
  const lines = (entry: Entry) =>
    entry.kind === 'reply' ? [entry.reply.text, ...entry.reply.calls.map(describeCall)] : [];
  const done = entries.flatMap(lines).filter(Boolean);
  const parts = [earlier, told.join('\n\n'), done.join('\n')];
  return parts
    .map((part) => part.slice(-RECAP_CHARS))
    .join('\n\n')
    .trim();
}
