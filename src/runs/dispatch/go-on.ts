// After a return: asking people about it, and sending its agent back to work.
import { notices } from '../../agent/prompts/notices.ts';
import type { Decision } from '../../store/checkpoints.ts';
import { appendJournal, type Dispatch, saveDispatch } from '../../store/dispatches.ts';
import { joinLine } from '../../store/line.ts';
import { touchCard } from '../../store/posts.ts';
import type { Tx } from '../../store/store.ts';
import { QUESTION } from '../checkpoints/decide.ts';
import { askQuestion, type Question } from '../checkpoints/questions.ts';
import type { Pass } from '../pass.ts';
import { entryKey } from '../push/entries.ts';
import type { Entry } from '../work/transcript.ts';
import type { Returned } from './dispatch.ts';

/** Sends an agent that has returned back to work, in the same conversation. */
export async function goOn(
  pass: Pass,
  { dispatch, outcome }: Returned,
  text: string,
  options: { grant?: boolean; more?: (tx: Tx) => Promise<void> } = {},
): Promise<undefined> {
  const { meter, assignment } = dispatch;
  const fresh = assignment.spec.budget;
  const budget = options.grant
    ? {
        max_tool_calls: meter.toolCalls + fresh.max_tool_calls,
        max_wall_seconds: Math.ceil(meter.wallMs / 1000) + fresh.max_wall_seconds,
      }
    : meter.budget;
  const counters = { entries: meter.entries + 1, returns: outcome.n, since: Date.now(), repairs: 0, checkRounds: 0 };
  const working: Dispatch = {
    ...dispatch,
    state: { at: 'working' },
    meter: { ...meter, ...counters, budget, warned: false },
  };
  await pass.write(async (tx) => {
    await saveDispatch(tx, working);
    await appendJournal(tx, dispatch.id, meter.entries, [{ kind: 'say', text } satisfies Entry]);
    await options.more?.(tx);
    await touchCard(tx, pass.run, 'urgent');
    await joinLine(tx, dispatch);
  });
  pass.dispatches.set(assignment.spec.phase_id, working);
  return undefined;
}

export const questionKey = (pass: Pass, returned: Returned, topic: Question['reply'] | 'blocked') =>
  `${QUESTION}${entryKey(pass.run, returned)} ${topic}`;

/** Puts a question about a return in the thread. An answer is written under that return's entry. */
export function askInThread(pass: Pass, returned: Returned, question: Question): Promise<Decision | undefined> {
  const { agent, spec } = returned.dispatch.assignment;
  return askQuestion(pass, questionKey(pass, returned, question.reply), { agent, spec }, question);
}

/** Offers people the ways on from a `partial` or `blocked` return, and gives the choice that is the caller's to act on. */
export async function askHowToGoOn(pass: Pass, returned: Returned, offers: ('push' | 'skip')[], note = '') {
  const { dispatch, outcome } = returned;
  const { status, summary, open_questions: questions } = outcome.result;
  const { meter } = dispatch;
  const spent = outcome.stoppedBy === 'budget' || (status === 'partial' && meter.warned);
  const failed = outcome.stoppedBy === 'refusal' || outcome.stoppedBy === 'invalid';
  const situation = `${dispatch.assignment.agent} returned ${status}: ${summary}\n\n${note}`.trimEnd();
  const decision = await askInThread(pass, returned, {
    reply: 'continue',
    situation,
    questions,
    offers: [...(spent ? ['grant' as const] : []), ...(failed ? ['retry' as const] : []), ...offers],
  });
  if (decision?.choice === 'answer') return goOn(pass, returned, notices.answered(decision.by.name, decision.text));
  if (decision?.choice === 'retry') return goOn(pass, returned, notices.retried());
  if (decision?.choice !== 'grant') return decision?.choice;
  return goOn(pass, returned, notices.budgetGranted(dispatch.assignment.spec.budget), { grant: true });
}

/** For a dispatch that the run cannot do without: its return, once that is `complete`. */
export async function completed(pass: Pass, returned: Returned | undefined): Promise<Returned | undefined> {
  if (!returned || returned.outcome.result.status === 'complete') return returned;
  const { result, stoppedBy, at } = returned.outcome;
  const { state, status } = pass.run;
  const peopleCanHelp =
    stoppedBy === 'budget' || stoppedBy === 'refusal' || (!stoppedBy && result.open_questions.length > 0);
  if (peopleCanHelp || state.flow.kind === 'phases' || status !== 'live') await askHowToGoOn(pass, returned, []);
  else if (at < state.resumedAt) await goOn(pass, returned, notices.resumed(result.summary), { grant: true });
  else await pass.stop(`The run cannot go on, as ${result.phase_id} returned ${result.status}: ${result.summary}`);
  return undefined;
}
