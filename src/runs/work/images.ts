// An image that the model API cannot read would have every later request refused.
import { postOnce } from '../../store/posts.ts';
import { remarksOf } from '../../store/remarks.ts';
import { chargeLostAttempt, checkSpending, priced } from './spending.ts';
import type { Worker } from './worker.ts';

/**
 * After a refusal that blames an image, takes the unreadable ones out of the conversation and tells people. The API does
 * not say which they are, so each one that no reply has followed yet is sent alone. False when all of them pass.
 */
export async function withdrawUnreadable(worker: Worker): Promise<boolean> {
  const { engine, run, signal, transcript } = worker;
  const { model } = transcript.opening.preamble;
  const files = (await remarksOf(engine.store.db, run.id)).flatMap((remark) => remark.files);
  let found = false;
  for (const [id, image] of [...transcript.newImages]) {
    const answer = await engine.model.complete({
      preamble: { model, max_tokens: 16, system: [], tools: [] },
      messages: [{ role: 'user', content: [image, { type: 'text', text: 'Say "ok".' }] }],
      signal,
      onLostAttempt: (usage) => chargeLostAttempt(worker, usage),
      beforeRetry: () => checkSpending(worker),
    });
    if (answer.kind === 'reply') await worker.record([], {}, { usd: priced(worker, answer.reply.usage).usd });
    if (answer.kind !== 'failed' || answer.blames !== 'image') continue;
    const name = files.find((file) => file.id === id)?.name;
    const text = `The model API cannot read the image ${name}, so the agents go on without it. Save it anew, and send it here with a mention.`;
    const notice = { kind: 'notice' as const, text, notify: true };
    await worker.record(
      [{ kind: 'withdrawn', id }],
      {},
      { more: (tx) => postOnce(tx, run, `unreadable:${id}`, notice) },
    );
    found = true;
  }
  return found;
}
