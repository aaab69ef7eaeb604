// Work that cannot go out as it is: the remote refuses it, or its diff is too large to review.
import { GitError } from '../../workspace/git/errors.ts';
import { DiffTooLarge } from '../checkpoints/commit-card.ts';
import { askQuestion } from '../checkpoints/questions.ts';
import { questionKey } from '../dispatch/go-on.ts';
import type { Submission, Verdict } from '../dispatch/review.ts';
import { explain } from '../job.ts';
import type { Pass } from '../pass.ts';
import { Moved } from './publish.ts';

const keyOf = (pass: Pass, work: Submission) => questionKey(pass, work.returned, 'blocked');

/** A host refuses an oversized push with HTTP 413, before git can name a reason. */
const refusesContent = (error: unknown) =>
  error instanceof GitError &&
  !(error instanceof Moved) &&
  (error.code === 'refused' || /HTTP 413/.test(error.message));

/** Asks people what to do if a change to the work could fix this error. Any other error is thrown on. */
export async function reportBlocked(pass: Pass, work: Submission, error: unknown): Promise<void> {
  const tooLarge = error instanceof DiffTooLarge;
  if (!tooLarge && !refusesContent(error)) throw error;
  await pass.update({ state: { pushing: undefined, activity: undefined } });
  await askQuestion(pass, keyOf(pass, work), work.about, {
    reply: 'revise',
    situation: explain(pass.engine, error),
    questions: [],
    offers: tooLarge ? ['reject'] : ['retry', 'reject'],
  });
}

/** People's verdict on blocked work: undefined while they have given none, and `null` when nothing blocks it. */
export async function verdictOnBlocked(pass: Pass, work: Submission): Promise<Verdict | null | undefined> {
  const key = keyOf(pass, work);
  const known = pass.find(key)?.ask;
  if (known?.shown.kind !== 'question') return null;
  const decision = await pass.ask(key, () => known);
  if (!decision) return undefined;
  if (decision.choice === 'retry') {
    await pass.write((tx) => pass.release(tx, key));
    return null;
  }
  // A rejection that is later undone must not push on the strength of the approval before it.
  const approvals = pass.checkpoints.filter(({ ask, current }) => current && ask.shown.kind === 'commit');
  if (approvals.length > 0) await pass.write((tx) => pass.release(tx, ...approvals.map(({ ask }) => ask.key)));
  const { by, at } = decision;
  const changes = decision.choice === 'revise' ? decision.text : undefined;
  const reason = `${changes === undefined ? 'Rejected' : 'Sent back'} by ${by.name}`;
  return { approved: false, by, at, key, reason, parts: [], changes, obstacle: known.shown.situation };
}
