import type { Engine } from '../../engine/workflow.ts';
import { postOnce } from '../../store/posts.ts';
import { dueReminders } from '../../store/reminders.ts';

const AFTER_MS = 24 * 60 * 60_000;
const SWEEP_MS = 10 * 60_000;
const PER_SWEEP = 100;

/** Sends one reminder for each checkpoint that waits a day. Returns a function that stops it. */
export function startReminders({ store, log }: Engine): () => void {
  const sweep = () =>
    store
      .transaction(async (tx) => {
        for (const { key, ...run } of await dueReminders(tx.db, Date.now() - AFTER_MS, PER_SWEEP)) {
          await postOnce(tx, run, key, { kind: 'notice', event: { kind: 'reminder' }, notify: true });
        }
      })
      .catch((err: unknown) => log.warn({ err }, 'Reminders could not be queued'));
  const timer = setInterval(sweep, SWEEP_MS).unref();
  void sweep();
  return () => clearInterval(timer);
}
