import type { CheckResult } from '../../domain/check.ts';
import type { CheckpointKey } from '../../domain/checkpoint-key.ts';
import type { Situation, Warning } from '../../domain/event.ts';
import type { Person } from '../../domain/person.ts';
import type { AgentSpec, Note } from '../../domain/proposal.ts';
import type { ProgressSection } from '../../plan/progress.ts';
import type { AgentReturn } from '../../plan/return.ts';
import { describeCheck } from '../checks/checks.ts';
import type { Returned } from '../returns.ts';
import { asTitle } from '../titles.ts';

/** Work that is put up for a decision. */
export type Submission = {
  /** The return whose entry records the decision. */
  returned: Returned;
  about: AgentSpec;
  /** Where an agent has written one. */
  title?: string;
  summary: string;
  risks: string[];
  /** The return of an agent that has verified the work as a whole. */
  verifier?: AgentReturn;
  /** Why only a person may decide, even under auto-approve. */
  warnings: Warning[];
};

export const changeTitle = ({ title, about }: Submission) => asTitle(title ?? about.spec.goal);

export type Verdict = {
  approved: boolean;
  by: Person;
  at: number;
  key: CheckpointKey;
  /** For progress.md. */
  parts: ProgressSection[];
  /** Set when the reviewer agent decided in a person's place. */
  reviewerReason?: string;
  /** The work is sent back for these. */
  changes?: string;
  /** What kept the work from being pushed. */
  obstacle?: Situation;
};

/** A judge is given this much of a diff. The reviewer agent never approves a longer one. */
export const NOTE_DIFF_CHARS = 120_000;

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
