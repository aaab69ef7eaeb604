// What an agent's requests cost, and the caps on that.
import { costUsd, type Usage } from '../../agent/model.ts';
import { addLateSpending, spent } from '../../store/spending.ts';
import { approves, Hold, need } from '../job.ts';
import type { Worker } from './worker.ts';

/** A request's cost, and the dispatch's token count with that request added. */
export function priced({ engine, transcript, meter }: Worker, usage: Usage): { usd: number; tokens: number } {
  const price = engine.settings.prices[transcript.opening.preamble.model];
  const tokens = meter.tokens + Object.values(usage).reduce((sum, count) => sum + count, 0);
  return { usd: price ? costUsd(usage, price) : 0, tokens };
}

/** Counts an attempt that was billed but gave no reply. */
export async function chargeLostAttempt(worker: Worker, usage: Usage): Promise<void> {
  const { usd, tokens } = priced(worker, usage);
  // A cancelled job may no longer save its dispatch, but what it has used is billed all the same.
  if (worker.signal.aborted) {
    return worker.engine.store.transaction((tx) => addLateSpending(tx, worker.dispatch.id, usd));
  }
  await worker.record([], { tokens }, { usd });
}

/** Holds the job at a cap. Each approval lets a run spend one more cap's worth. */
export async function checkSpending(worker: Worker): Promise<void> {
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
