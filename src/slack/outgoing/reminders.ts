import type { Engine } from '../../runs/engine.ts';
import { postOnce } from '../../store/posts.ts';
import { unreminded } from '../../store/reminders.ts';

const AFTER_MS = 24 * 60 * 60_000;
const SWEEP_MS = 10 * 60_000;
const A_SWEEP = 100;

const TEXT = 'This run has waited a day for a decision or an answer. It goes on waiting, with no further reminder.';

/** Sends one reminder for each checkpoint that waits a day. Returns a function that stops it. */
export function startReminders({ store, log }: Engine): () => void {
  const sweep = () =>
    store
      .transaction(async (tx) => {
        for (const { key, ...run } of await unreminded(tx.db, Date.now() - AFTER_MS, A_SWEEP)) {
          await postOnce(tx, run, key, { kind: 'notice', text: TEXT, notify: true });
        }
      })
      .catch((err: unknown) => log.warn({ err }, 'Reminders could not be queued'));
  const timer = setInterval(sweep, SWEEP_MS).unref();
  void sweep();
  return () => clearInterval(timer);
}
