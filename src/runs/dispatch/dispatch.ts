import { checkCommands } from '../../plan/checks.ts';
import { decodeText } from '../../plan/decode.ts';
import { memoryPath } from '../../plan/memory.ts';
import { type Assignment, type Dispatch, insertDispatch } from '../../store/dispatches.ts';
import { post, touchCard } from '../../store/posts.ts';
import type { Note, Outcome, Proposal } from '../../store/work.ts';
import { passesGate } from '../checkpoints/gate.ts';
import type { Pass } from '../pass.ts';

/** How a dispatch differs from a plain one on the run's current code. */
type Terms = Partial<Pick<Assignment, 'from' | 'checks' | 'conflicts' | 'notes' | 'reviews'>> & {
  attempt?: number;
};

export type Returned = { dispatch: Dispatch; outcome: Outcome };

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
  const from = terms.from ?? head;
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
    await touchCard(tx, run, 'progress');
    await post(tx, run, `dispatch:${spec.phase_id}:1`, { kind: 'dispatch', agent, spec }, 'progress');
    await insertDispatch(tx, started);
  });
  pass.dispatches.set(spec.phase_id, started);
}

async function recall({ repo, run }: Pass, keys: string[]): Promise<Note[]> {
  const memories = await repo.readMany(run.state.start.commit, keys.map(memoryPath));
  return [...memories].map(([path, bytes]) => ({ title: `Memory: ${path}`, text: decodeText(bytes) }));
}
