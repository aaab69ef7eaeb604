import { notices } from '../../agent/prompts/notices.ts';
import { type AgentReturn, printedCheckpoint } from '../../plan/return.ts';
import type { Ask } from '../../store/checkpoints.ts';
import { attachDiff, commitCard, DiffTooLarge } from '../checkpoints/commit-card.ts';
import { checksOf, runChecks } from '../checks/checks.ts';
import { approves, need } from '../job.ts';
import { destructiveKey, workOf } from './outcome.ts';
import type { Entry } from './transcript.ts';
import type { Worker } from './worker.ts';

/** The decision on a checkpoint that the agent has printed, if it has, and what to tell it. */
export async function decidePrinted(worker: Worker, text: string) {
  const name = printedCheckpoint(text);
  if (!name) return undefined;
  const ask = await askFor(worker, name, text);
  if (!ask) return { approved: true, notice: notices.commitComesLater() };
  const decision = await need(worker, ask);
  if (approves(decision)) return { approved: true, notice: notices.approved(name) };
  const changes = decision.choice === 'revise' ? [notices.sentBack(decision.by.name, decision.text)] : [];
  return { approved: false, notice: [notices.rejected(name), ...changes].join('\n\n') };
}

/**
 * Whether a message's checkpoint line asks for nothing new, so that an answer would only bring the same message back.
 * `claim` is the return that the message also holds.
 */
export function asksNothingNew({ transcript: { entries } }: Worker, text: string, claim?: AgentReturn): boolean {
  const name = printedCheckpoint(text);
  if (!name) return true;
  // The bot raises this one itself, after the return.
  if (claim && name === 'before_commit') return true;
  const answers = [notices.approved(name), notices.rejected(name)];
  if (name === 'before_commit') answers.push(notices.commitComesLater());
  const isAnswer = (entry: Entry) => entry.kind === 'say' && answers.some((answer) => entry.text.startsWith(answer));
  if (claim?.status === 'complete') return entries.some(isAnswer);
  // These are decided once for a tree, so no person would ever end the exchange.
  return ['before_commit', 'before_destructive_edit'].includes(name) && entries.slice(-2).some(isAnswer);
}

/** A built-in name gets the key that the bot would use for this tree, so that nobody is asked twice. */
async function askFor(worker: Worker, name: string, text: string): Promise<Ask | undefined> {
  const { run, dispatch, meter, transcript } = worker;
  const shown = { kind: 'named' as const, text };
  if (name === 'before_destructive_edit') {
    const lost = await worker.repo.destroyed(dispatch.assignment.from, meter.snapshot);
    if (lost.length > 0) return { key: await destructiveKey(worker, meter.snapshot), name, shown };
  }
  if (name !== 'before_commit') {
    return { key: `named:${dispatch.id}:${meter.opened}:${transcript.lastTurn}`, name, shown };
  }
  // Only a lone dispatch's tree is what would be pushed, and only a person can be asked before the return.
  const head = workOf(worker);
  if (run.state.flow.kind !== 'phases' || run.origin.request.autoApprove || run.state.head !== run.state.start.commit) {
    return undefined;
  }
  if ((await worker.repo.changes(run.state.start.commit, head)).length === 0) return undefined;
  const checks = await runChecks(worker, head, checksOf(dispatch));
  const card = await commitCard(worker, head, { summary: text, checks, warnings: [] }).catch((error: unknown) => {
    // People are asked about that after the return, when they can send the work back.
    if (!(error instanceof DiffTooLarge)) throw error;
  });
  if (!card) return undefined;
  await attachDiff(worker, card);
  return card.ask;
}
