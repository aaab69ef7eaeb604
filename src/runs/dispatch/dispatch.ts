// Starting a dispatch and getting its result: the same code for a plan's phase and for every stage of a run.
import { notices } from '../../agent/notices.ts';
import { checkCommands } from '../../plan/checks.ts';
import { memoryPath } from '../../plan/memory.ts';
import { decodeText } from '../../plan/text.ts';
import type { Decision, Shown } from '../../store/checkpoints.ts';
import { type Assignment, appendJournal, type Dispatch, insertDispatch, saveDispatch } from '../../store/dispatches.ts';
import { joinLine } from '../../store/line.ts';
import { post, touchCard } from '../../store/posts.ts';
import { recordsOf } from '../../store/records.ts';
import type { Tx } from '../../store/store.ts';
import type { Outcome, Proposal } from '../../store/work.ts';
import { QUESTION } from '../checkpoints/decide.ts';
import { passesGate } from '../checkpoints/gate.ts';
import type { Pass } from '../pass.ts';
import { entryKey, unrecordedEntries } from '../push/entries.ts';
import { editsFor } from '../push/records.ts';
import type { Entry } from '../work/transcript.ts';

/** How a dispatch differs from a plain one on the run's current code. */
type Terms = Partial<Pick<Assignment, 'from' | 'checks' | 'conflicts' | 'notes' | 'reviews'>> & {
  attempt?: number;
};

export type Returned = { dispatch: Dispatch; outcome: Outcome };

type Question = Omit<Extract<Shown, { kind: 'question' }>, 'kind' | 'label'>;

export function returnOf(pass: Pass, phaseId: string): Returned | undefined {
  const dispatch = pass.dispatches.get(phaseId);
  return dispatch?.state.at === 'returned' ? { dispatch, outcome: dispatch.state.outcome } : undefined;
}

/** The dispatch's latest return. If there is no such dispatch yet, it is started, once it has passed the gate. */
export async function dispatch(
  pass: Pass,
  proposal: Proposal,
  terms?: () => Promise<Terms>,
): Promise<Returned | undefined> {
  const { phase_id } = proposal.spec;
  if (!pass.dispatches.has(phase_id)) await start(pass, proposal, (await terms?.()) ?? {});
  return returnOf(pass, phase_id);
}

async function start(pass: Pass, proposal: Proposal, { attempt = 0, ...terms }: Terms): Promise<void> {
  if (!(await passesGate(pass, proposal, attempt))) return;
  const { run, repo } = pass;
  const { agent, spec } = proposal;
  const { head, start } = run.state;
  const from = await withRecords(pass, terms.from ?? head);
  const conflicts = [...(terms.conflicts ?? []), ...(await repo.markers(head, start.conflicts))];
  const given = run.origin.request.notes ?? [];
  const notes = [...(await recall(pass, spec.inputs.memory_keys)), ...given, ...(terms.notes ?? [])];
  if (conflicts.length > 0) notes.push({ title: 'Merge conflicts to resolve', text: conflicts.join('\n') });
  const checks = terms.checks ?? checkCommands(spec.done_when);
  const counters = { entries: 0, opened: 0, toolCalls: 0, wallMs: 0, tokens: 0, returns: 0, since: 0 };
  const started: Dispatch = {
    id: `${run.id}:${spec.phase_id}`,
    runId: run.id,
    epoch: 0,
    usd: 0,
    assignment: { ...proposal, base: head, from, checks, conflicts, notes, reviews: terms.reviews },
    state: { at: 'working' },
    meter: { ...counters, snapshot: from, budget: spec.budget, repairs: 0, checkRounds: 0, warned: false },
  };
  await pass.write(async (tx) => {
    await insertDispatch(tx, started);
    await touchCard(tx, run, 'progress');
    await post(tx, run, `dispatch:${spec.phase_id}:1`, { kind: 'dispatch', agent, spec }, 'progress');
  });
  pass.dispatches.set(spec.phase_id, started);
}

/** A run's agents read its plan, handoffs and earlier results as files, whether or not those have been pushed. */
async function withRecords(pass: Pass, commit: string): Promise<string> {
  if (pass.run.state.flow.kind !== 'pipeline') return commit;
  const stored = (await recordsOf(pass.engine.store.db, pass.run.id)).map(({ record }) => record);
  return pass.repo.edit(commit, editsFor(pass.run, [...stored, ...unrecordedEntries(pass)]));
}

async function recall({ repo, run }: Pass, keys: string[]): Promise<Assignment['notes']> {
  const memories = await repo.readMany(run.state.start.commit, keys.map(memoryPath));
  return [...memories].map(([path, bytes]) => ({ title: `Memory: ${path}`, text: decodeText(bytes) }));
}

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

export const questionKey = (pass: Pass, returned: Returned, reply: Question['reply']) =>
  `${QUESTION}${entryKey(pass.run, returned)} ${reply}`;

/** Puts a question about a return in the thread. An answer is written under that return's entry. */
export function askInThread(pass: Pass, returned: Returned, question: Question): Promise<Decision | undefined> {
  const { agent, spec } = returned.dispatch.assignment;
  return pass.ask(questionKey(pass, returned, question.reply), () => {
    const label = `Q${pass.checkpoints.filter(({ ask }) => ask.shown.kind === 'question').length + 1}`;
    return { name: 'open_questions', about: { agent, spec }, shown: { kind: 'question', label, ...question } };
  });
}

/** Offers people the ways on from a `partial` or `blocked` return, and gives the choice that is the caller's to act on. */
export async function askHowToGoOn(pass: Pass, returned: Returned, offers: ('push' | 'skip')[]) {
  const { dispatch, outcome } = returned;
  const { status, summary, open_questions: questions } = outcome.result;
  const { meter } = dispatch;
  const spent = outcome.stoppedBy === 'budget' || (status === 'partial' && meter.warned);
  const situation = `${dispatch.assignment.agent} returned ${status}: ${summary}`;
  const decision = await askInThread(pass, returned, {
    reply: 'continue',
    situation,
    questions,
    offers: spent ? ['grant', ...offers] : offers,
  });
  if (decision?.choice === 'answer') return goOn(pass, returned, notices.answered(decision.by.name, decision.text));
  if (decision?.choice !== 'grant') return decision?.choice;
  return goOn(pass, returned, notices.budgetGranted(dispatch.assignment.spec.budget), { grant: true });
}

/** For a dispatch that the run cannot do without: its return, once that is `complete`. */
export async function completed(pass: Pass, returned: Returned | undefined): Promise<Returned | undefined> {
  if (!returned || returned.outcome.result.status === 'complete') return returned;
  const { result, stoppedBy, at } = returned.outcome;
  const { state, status } = pass.run;
  const peopleCanHelp = stoppedBy === 'budget' || (!stoppedBy && result.open_questions.length > 0);
  if (peopleCanHelp || state.flow.kind === 'phases' || status !== 'live') await askHowToGoOn(pass, returned, []);
  else if (at < state.resumedAt) await goOn(pass, returned, notices.resumed(result.summary), { grant: true });
  else await pass.stop(`The run cannot go on, as ${result.phase_id} returned ${result.status}: ${result.summary}`);
  return undefined;
}
