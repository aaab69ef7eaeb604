// The Fix button: a finding becomes a follow-up, which asks at the usual checkpoints.
import { claimFinding, type Finding, getFinding } from '../../store/pulls.ts';
import { type FollowUp, getRun } from '../../store/runs.ts';
import type { Tx } from '../../store/store.ts';
import type { Caller } from '../commands/draft.ts';
import { prepareRun } from '../commands/open.ts';
import type { Engine } from '../engine.ts';
import { redrawFinding } from './watch.ts';

/** `start` gives the reason if it comes too late. */
type Fix = { ok: true; start(tx: Tx): Promise<string | undefined> } | { ok: false; reason: string };

export async function prepareFix(engine: Engine, by: Omit<Caller, 'repository'>, findingId: string): Promise<Fix> {
  const { db } = engine.store;
  const finding = await getFinding(db, findingId);
  const run = finding && (await getRun(db, finding.runId));
  if (!finding?.standing || !run) return { ok: false, reason: 'This no longer stands against an open pull request.' };
  const earlier = finding.fixRun ? await getRun(db, finding.fixRun) : undefined;
  if (earlier?.status === 'live') return { ok: false, reason: `Run ${earlier.id} is already at this. See its card.` };

  const prepared = await prepareRun(engine, { ...by, repository: run.origin.repository }, followUpFor(finding));
  if (!prepared.ok) return prepared;
  return {
    ok: true,
    async start(tx) {
      if (!(await claimFinding(tx, finding, prepared.id))) return 'Someone has just started a fix. See its card.';
      await prepared.insert(tx);
      await redrawFinding(tx, run, finding.id);
      return undefined;
    },
  };
}

/** The host's words go only into notes: in a criterion they could name a command for the bot to run. */
function followUpFor({ kind, runId, number, names, details }: Finding): FollowUp {
  const asked = { kind: 'follow-up' as const, of: runId, autoApprove: false };
  const note = (what: string, text: string) => ({ title: `${what}, quoted from the git host`, text });
  if (kind === 'ci') {
    return {
      ...asked,
      goal: `Mend what makes CI fail on pull request ${number}`,
      doneWhen: ['The cause of each failure in the notes is removed, with no test or check weakened'],
      notes: [note('Failed checks', names.join('\n')), ...details.map((text) => note('Output', text))],
    };
  }
  return {
    ...asked,
    goal: `Make the changes that the review of pull request ${number} asks for`,
    doneWhen: ['Each comment in the notes is addressed in the code, or the summary says why it is not'],
    notes: [note('The review', [`By ${names.join(', ')}`, ...details].join('\n\n'))],
  };
}
