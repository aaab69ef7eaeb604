// Step 6 of a dispatch: what the bot makes of an agent that has stopped calling tools.

import type { Reply } from '../../agent/model.ts';
import { notices } from '../../agent/prompts/notices.ts';
import { type AgentReturn, parseReturn } from '../../plan/return.ts';
import type { CheckResult, Outcome } from '../../store/work.ts';
import { checksOf, describeCheck, holds, runChecks } from '../checks/checks.ts';
import { weigh } from '../checks/evidence.ts';
import { notRun } from './calls.ts';
import { collectWork } from './changes.ts';
import { deliverable, flawIn } from './deliverables.ts';
import { hearRemarks } from './hear.ts';
import { outcomeOf, stopped } from './outcome.ts';
import { asksNothingNew, decidePrinted } from './printed.ts';
import type { Worker } from './worker.ts';

const MAX_REPAIRS = 1;
const MAX_CHECK_ROUNDS = 2;

export async function judgeReply(worker: Worker, reply: Reply): Promise<Outcome | undefined> {
  const { unanswered } = worker.transcript;
  if (reply.stop === 'refused') return stopped(worker, 'refusal', reply.refusal);
  if (reply.stop === 'cut' || unanswered.length > 0) {
    await (unanswered.length > 0
      ? worker.record(notRun(unanswered, notices.truncatedCall()))
      : worker.say(notices.cutOff()));
    return undefined;
  }

  const { agent, spec } = worker.about;
  const parsed = parseReturn(reply.text, { phaseId: spec.phase_id, agent });
  const settled = asksNothingNew(worker, reply.text, parsed.ok ? parsed.value : undefined);
  if (!(await collectWork(worker, parsed.ok ? parsed.value.artifacts : [], parsed.ok))) return undefined;
  const printed = !settled && (await decidePrinted(worker, reply.text));
  if (printed) {
    await worker.say(printed.notice);
  } else if (await hearRemarks(worker)) {
    return undefined;
  } else if (parsed.ok) {
    return parsed.value.status === 'complete' ? testClaim(worker, parsed.value) : outcomeOf(worker, parsed.value);
  } else if (worker.meter.repairs < MAX_REPAIRS) {
    await worker.say(notices.invalidReturn(parsed.reason), { repairs: worker.meter.repairs + 1 });
  } else {
    return stopped(worker, 'invalid', parsed.reason);
  }
  return undefined;
}

/** A verifier's `pass` counts only with evidence for every criterion. */
function passes({ about }: Worker, claim: AgentReturn, checks: CheckResult[]): boolean {
  const criteria = about.agent.toLowerCase() === 'verifier' ? about.spec.done_when : [];
  return (claim.verdict ?? 'pass') === 'pass' && criteria.every((criterion) => weigh(criterion, claim, checks).met);
}

/** A claim of `complete` stands only when the bot has found it true. */
async function testClaim(worker: Worker, claim: AgentReturn): Promise<Outcome | undefined> {
  const { dispatch, meter } = worker;
  const flaw = await flawIn(worker, claim);
  const commit = flaw ? undefined : await deliverable(worker, claim);
  // A phase's checks go on the card as they are. A run's are made again on the merged work.
  const mode = worker.run.state.flow.kind === 'phases' ? 'deciding' : 'quick';
  const checks = commit ? await runChecks(worker, commit, checksOf(dispatch), mode) : [];
  const failures = checks.filter((check) => !holds(check));
  // A plan's phase is not done just because a judge is done finding fault with it.
  const faulted = worker.run.state.flow.kind === 'phases' && !passes(worker, claim, checks);
  const status = faulted ? 'partial' : claim.status;
  if (!flaw && failures.length === 0) return outcomeOf(worker, { ...claim, status }, { checks, commit });

  const roundsLeft = MAX_CHECK_ROUNDS - meter.checkRounds;
  if (roundsLeft > 0) {
    const notice = flaw ? notices.notAccepted(flaw) : notices.checksFailed(failures, roundsLeft);
    await worker.say(notice, { checkRounds: meter.checkRounds + 1, repairs: 0 });
    return undefined;
  }
  const why = flaw ?? failures.map(describeCheck).join('; ');
  const summary = `${claim.summary}\n\nThe agent claimed complete, but the bot did not accept that: ${why}`;
  return outcomeOf(worker, { ...claim, status: 'partial', summary }, { checks, commit, stoppedBy: 'checks' });
}
