import { sensitiveChanges, withScripts } from '../../pipeline/call-outs.ts';
import { decodeText } from '../../plan/text.ts';
import type { Ask, Shown } from '../../store/checkpoints.ts';
import { postOnce } from '../../store/posts.ts';
import type { CheckResult } from '../../store/work.ts';
import { Refusal } from '../errors.ts';
import { hashOf } from '../hash.ts';
import type { Job } from '../job.ts';
import { credentialsIn } from '../push/credentials.ts';

const CARD_DIFF_CHARS = 2500;
const MAX_DIFF_CHARS = 20_000_000;

type CommitAsk = Ask & { shown: Extract<Shown, { kind: 'commit' }> };

/** What an approval is bound to. */
export async function commitKey({ repo, run }: Job, head: string, checks: CheckResult[]): Promise<string> {
  const results = checks.map(({ command, passed, waivedBy }) => [command, passed, waivedBy !== undefined]);
  return `commit:${hashOf(run.state.start.commit, await repo.codeTree(head), results)}`;
}

/** The diff of the work in `head`, as people and judges are shown it. */
export async function patchOf({ repo, run }: Job, head: string): Promise<string> {
  const patch = await repo.patch(run.state.start.commit, head);
  if (patch.length <= MAX_DIFF_CHARS) return repo.redact(patch);
  throw new Refusal('The diff is over 20 MB, too much to review. Cancel, and ask for a smaller change.');
}

/** The `before_commit` checkpoint for the work in `head`, and its whole diff. */
export async function commitCard(
  job: Job,
  head: string,
  work: { summary: string; checks: CheckResult[]; warnings: string[] },
): Promise<{ ask: CommitAsk; patch: string }> {
  const { repo, run } = job;
  const start = run.state.start.commit;
  const [key, tree, changes, patch, manifest] = await Promise.all([
    commitKey(job, head, work.checks),
    repo.codeTree(head),
    repo.changes(start, head),
    patchOf(job, head),
    repo.read(start, 'package.json'),
  ]);
  const checks = work.checks.map((check) => check.command);
  const commands = withScripts(checks, manifest && decodeText(manifest));
  const flags = [...(await credentialsIn(patch)), ...sensitiveChanges(changes, commands)];
  const diffCut = patch.length > CARD_DIFF_CHARS;
  const diff = diffCut ? patch.slice(0, patch.lastIndexOf('\n', CARD_DIFF_CHARS)) : patch;
  const shown = { kind: 'commit' as const, start, tree, changes, diff, diffCut, flags, ...work };
  return { ask: { key, name: 'before_commit', about: job.about, shown }, patch };
}

export async function attachDiff(job: Job, { ask, patch }: { ask: CommitAsk; patch: string }): Promise<void> {
  if (!ask.shown.diffCut) return;
  const file = { kind: 'file' as const, name: 'changes.diff', title: 'The whole diff', text: patch };
  await job.write((tx) => postOnce(tx, job.run, `diff:${ask.key}`, file));
}
