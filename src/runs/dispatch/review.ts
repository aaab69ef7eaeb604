// Step 8 of a dispatch: who decides on a result and its code.
import type { ProgressSection } from '../../plan/progress.ts';
import { specToYaml } from '../../plan/spec.ts';
import type { Decision } from '../../store/checkpoints.ts';
import type { About, CheckResult, Note, Person } from '../../store/work.ts';
import { byline } from '../checkpoints/checkpoints.ts';
import { attachDiff, commitCard, commitKey } from '../checkpoints/commit-card.ts';
import { describeCheck, holds } from '../checks/checks.ts';
import type { Pass } from '../pass.ts';
import { describeDecision } from '../push/entries.ts';
import { changeTitle } from '../titles.ts';
import { dispatch, type Returned } from './dispatch.ts';
import { risksIn } from './risks.ts';
import { standInReview } from './specs.ts';

/** A judge is given this much of a diff. The stand-in reviewer never approves a longer one. */
const NOTE_DIFF_CHARS = 120_000;

export type Verdict = {
  approved: boolean;
  by: Person;
  at: number;
  reason: string;
  key: string;
  parts: ProgressSection[];
  /** The work is sent back for these. */
  changes?: string;
  /** What kept the work from being pushed. */
  obstacle?: string;
};

const REVIEWER: Person = { id: 'auto-approve', name: 'reviewer' };

export const isByReviewer = ({ by }: Verdict) => by.id === REVIEWER.id;

export type Submission = {
  /** The return whose entry records the decision. */
  returned: Returned;
  about: About;
  summary: string;
  /** Why only a person may decide, even under auto-approve. */
  warnings: string[];
};

export function checksNote(checks: CheckResult[]): Note {
  const results = checks.map((check) => `${describeCheck(check)}\n${check.output}`.trim());
  return { title: 'Checks that the bot ran', text: results.join('\n\n') || 'None.' };
}

export function judgeNotes(patch: string, files: string[], checks: CheckResult[]): Note[] {
  const cut = patch.length > NOTE_DIFF_CHARS ? '\n[The diff is cut here. Read the other changed files.]' : '';
  return [
    checksNote(checks),
    { title: 'Changed files', text: files.slice(0, 500).join('\n') || 'None.' },
    ...(patch ? [{ title: 'Diff', text: patch.slice(0, NOTE_DIFF_CHARS) + cut }] : []),
  ];
}

/** The verdict on the run's head; `null` when there is no code and no review, so nothing to decide. */
export async function review(pass: Pass, work: Submission, checks: CheckResult[]): Promise<Verdict | null | undefined> {
  const { run, repo } = pass;
  const { head, start } = run.state;
  const hasCode = (await repo.codeTree(head)) !== (await repo.codeTree(start.commit));
  const { autoApprove } = run.origin.request;
  const isUnverifiedRun = run.state.flow.kind === 'pipeline' && work.warnings.length > 0;
  if (!hasCode && !autoApprove && !isUnverifiedRun) return null;
  const commit = await commitKey(pass, head, checks);
  const key = hasCode ? commit : `result:${commit}:${work.returned.dispatch.id}:${work.returned.outcome.n}`;
  let drawn: ReturnType<typeof commitCard> | undefined;
  const card = () => {
    drawn ??= commitCard(pass, head, { title: changeTitle(pass, work), summary: work.summary, checks, warnings: [] });
    return drawn;
  };

  const parts: ProgressSection[] = [];
  const warnings = [...work.warnings];
  if (autoApprove && warnings.length === 0) {
    const judged = await standIn(pass, work, key, card);
    if (!judged) return undefined;
    const { decision, reason, at } = judged;
    parts.push({ title: 'Review', lines: [`${decision}: ${reason}`] });
    // To resume or to ask for a push after the reviewer's rejection is to ask for a person's eye.
    const pushWanted = pass.checkpoints.some((other) => other.decision?.choice === 'push' && other.decision.at > at);
    const appealed = decision === 'reject' && (at < run.state.resumedAt || pushWanted);
    const overruled = appealed || pass.checkpoints.some(({ ask }) => ask.key === key);
    if (decision !== 'escalate' && !overruled) {
      return { approved: decision === 'approve', by: REVIEWER, at, reason, key, parts };
    }
    warnings.push(`Auto-approve leaves this to a person: ${reason}`);
  }

  const risks = risksIn(pass, work.returned);
  // An agent may ask for this card itself, before the return that names its risks.
  const early = pass.find(key);
  if (early?.ask.shown.kind === 'commit' && early.createdAt < work.returned.outcome.at) {
    const { risks: shown = [] } = early.ask.shown;
    if (risks.some((risk) => !shown.includes(risk))) await pass.write((tx) => pass.release(tx, key));
  }
  const decision = await pass.ask(key, async () => {
    if (!hasCode)
      return { name: 'result_review', shown: { kind: 'result', summary: work.summary, checks, warnings, risks } };
    await attachDiff(pass, await card());
    const { ask } = await card();
    return { ...ask, shown: { ...ask.shown, warnings: [...warnings, ...ask.shown.warnings], risks } };
  });
  return decision && byPerson(pass, key, decision, parts);
}

function byPerson(pass: Pass, key: string, decision: Decision, parts: ProgressSection[]): Verdict {
  const { choice, by, at } = decision;
  if (decision.choice === 'revise') {
    const part = { title: 'Changes requested', lines: [`From ${byline(decision)}: ${decision.text}`] };
    return {
      approved: false,
      by,
      at,
      key,
      reason: `Sent back by ${by.name}`,
      parts: [...parts, part],
      changes: decision.text,
    };
  }
  const checkpoint = pass.find(key);
  const approved = choice === 'approve';
  const title = approved ? 'Approved' : 'Rejected';
  const lines = checkpoint ? describeDecision(checkpoint) : [];
  return { approved, by, at, key, reason: `${title} by ${by.name}`, parts: [...parts, { title, lines }] };
}

/** The reviewer's decision, as far as the bot lets it count. */
async function standIn(pass: Pass, work: Submission, key: string, card: () => ReturnType<typeof commitCard>) {
  const { spec } = work.about;
  const subject = `${key}:${work.returned.outcome.n}`;
  const reviews = [...pass.dispatches.values()].map(({ assignment }) => assignment).filter(({ reviews }) => reviews);
  const earlier = reviews.filter((other) => other.spec.phase_id.startsWith(`${spec.phase_id}-review`)).length;
  const proposal =
    reviews.find((other) => other.reviews === subject) ??
    standInReview(`${spec.phase_id}-review${earlier > 0 ? `-${earlier + 1}` : ''}`, spec);
  const reviewed = await dispatch(pass, proposal, async () => {
    const { ask, patch } = await card();
    const { result } = work.returned.outcome;
    const claim = [
      `Status: ${result.status}`,
      work.summary,
      ...result.open_questions.map((text) => `Open question: ${text}`),
      ...risksIn(pass, work.returned).map((text) => `Risk: ${text}`),
    ];
    const notes = [
      { title: 'The spec under review', text: specToYaml(spec) },
      { title: 'Its return', text: claim.join('\n') },
      ...judgeNotes(
        patch,
        ask.shown.changes.map(({ path }) => path),
        ask.shown.checks,
      ),
    ];
    return { notes, reviews: subject, checks: [] };
  });
  if (!reviewed) return undefined;

  const { at, result } = reviewed.outcome;
  const { decision = 'escalate', reason = result.summary } = result.status === 'complete' ? result : {};
  const objection = decision === 'approve' && beyondReviewer(await card());
  return objection
    ? { decision: 'escalate', reason: `The reviewer would approve, but ${objection}.`, at }
    : { decision, reason, at };
}

function beyondReviewer({
  ask: { shown },
  patch,
  cautions,
}: Awaited<ReturnType<typeof commitCard>>): string | undefined {
  const [flag] = shown.flags;
  if (!shown.checks.every(holds)) return 'a check fails';
  if (shown.changes.length > 0 && !shown.checks.some((check) => check.passed)) return 'no check covered this code';
  if (shown.changes.length > 0 && cautions.length > 0) return "the branch holds work that needs a person's eye";
  if (flag) return `${flag.path} needs a person's eye (${flag.why})`;
  // One NUL byte makes a script binary to git.
  const unseen = shown.changes.find(({ binary }) => binary);
  if (unseen) return `${unseen.path} is binary, so the diff does not show it`;
  return patch.length > NOTE_DIFF_CHARS ? 'the diff is longer than it was shown' : undefined;
}
