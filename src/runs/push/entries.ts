// Step 7 of a dispatch: what goes into progress.md.
import type { ProgressRecord, ProgressResult, ProgressSection } from '../../plan/progress.ts';
import type { AgentReturn } from '../../plan/return.ts';
import { type Checkpoint, specsOf } from '../../store/checkpoints.ts';
import { recordsOf } from '../../store/records.ts';
import type { Run } from '../../store/runs.ts';
import { byline } from '../checkpoints/checkpoints.ts';
import { describeCheck } from '../checks/checks.ts';
import type { Returned } from '../dispatch/dispatch.ts';
import { hashOf } from '../hash.ts';
import type { Pass } from '../pass.ts';

type Entry = { key: string; result: ProgressResult };

/** A run that is picked up from its branch repeats dispatch ids whose entries are already there. */
export const entryKey = (run: Run, { dispatch, outcome }: Returned) =>
  `${run.id}-${hashOf(dispatch.id, run.createdAt).slice(0, 8)}-${outcome.n}`;

export function describeDecision({ ask, decision, hash }: Checkpoint): string[] {
  const name = ask.shown.kind === 'mcp' ? `${ask.name} (${ask.shown.tool})` : ask.name;
  return decision ? [`${name}: ${decision.choice} by ${byline(decision)}, on ${hash.slice(0, 12)}`] : [];
}

export function entry(pass: Pass, returned: Returned, status = returned.outcome.result.status): Entry {
  const { result, checks, wallSeconds, toolCalls, since, at } = returned.outcome;
  const { agent, spec, fingerprint } = returned.dispatch.assignment;
  const concerns = ({ ask, decision }: Checkpoint) => {
    if (!decision || decision.choice === 'answer' || decision.at < since || decision.at > at) return false;
    return specsOf(ask).some((other) => other.spec.phase_id === spec.phase_id);
  };
  const parts: ProgressSection[] = [
    ...findings(result),
    { title: 'Checks', lines: checks.map(describeCheck) },
    { title: 'Approvals', lines: pass.checkpoints.filter(concerns).flatMap(describeDecision) },
  ];
  return {
    key: entryKey(pass.run, returned),
    result: {
      phaseId: spec.phase_id,
      fingerprint,
      agent,
      status,
      wallSeconds,
      toolCalls,
      summary: result.summary,
      artifacts: result.artifacts,
      openQuestions: result.open_questions,
      nextPhaseHint: result.next_phase_hint,
      parts: parts.filter((part) => part.lines.length > 0),
    },
  };
}

function findings({ tasks = [], acceptance = [], verdict, defects = [] }: AgentReturn): ProgressSection[] {
  return [
    { title: 'Tasks', lines: tasks.map((task) => `${task.id}: ${task.title}`) },
    { title: 'Acceptance', lines: acceptance },
    { title: 'Verdict', lines: verdict ? [verdict, ...defects.map((defect) => defect.title)] : [] },
  ];
}

export function part(pass: Pass, returned: Returned, added: ProgressSection): ProgressRecord {
  const key = entryKey(pass.run, returned);
  return { key: `${key}-${hashOf(added).slice(0, 8)}`, entryKey: key, part: added };
}

/** The records of an approval. Work that was written down as rejected gets a new entry, as the latest is its state. */
export async function approval(pass: Pass, returned: Returned, parts: ProgressSection[]): Promise<ProgressRecord[]> {
  const { key, result } = entry(pass, returned);
  const stored = await recordsOf(pass.engine.store.db, pass.run.id);
  const overturns = stored.some(
    ({ record }) => record.key === key && 'result' in record && record.result.status !== result.status,
  );
  if (!overturns) return parts.map((added) => part(pass, returned, added));
  return [{ key: `${key}-approved`, result: { ...result, parts: [...result.parts, ...parts] } }];
}

/** The returns that get an entry. The stand-in reviewer's is a part of the entry that it decides. */
export function returns(pass: Pass): Returned[] {
  return [...pass.dispatches.values()].flatMap((dispatch) =>
    dispatch.state.at === 'returned' && !dispatch.assignment.reviews
      ? [{ dispatch, outcome: dispatch.state.outcome }]
      : [],
  );
}

/** In the order in which they came, which for parallel agents is not the order in which those started. */
export const returnsInOrder = (pass: Pass) => returns(pass).sort((a, b) => a.outcome.at - b.outcome.at);

const unrecorded = (pass: Pass) =>
  returnsInOrder(pass).filter((returned) => !pass.recorded.has(entryKey(pass.run, returned)));

/** The entries that wait for the push of their code. */
export const unrecordedEntries = (pass: Pass) => unrecorded(pass).map((returned) => entry(pass, returned));

/** Entries for work that stays unpushed. They have keys of their own, as the work may still go out later. */
export function unpushedEntries(pass: Pass, reason: string): ProgressRecord[] {
  const last = returnsInOrder(pass).at(-1);
  // A run's results are written as they come, so the reason goes under the last.
  if (last && pass.run.state.flow.kind === 'pipeline')
    return [part(pass, last, { title: 'Not pushed', lines: [reason] })];
  return unrecorded(pass).map((returned) => {
    const blocked = entry(pass, returned, 'blocked');
    const parts = [...blocked.result.parts, { title: 'Not pushed', lines: [reason] }];
    return { key: `${blocked.key}-unpushed`, result: { ...blocked.result, parts } };
  });
}
