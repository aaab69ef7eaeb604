import { expandScripts, sensitiveChanges } from '../../pipeline/sensitive-changes.ts';
import { decodeText } from '../../plan/decode.ts';
import type { Ask, Shown } from '../../store/checkpoints.ts';
import { dispatchesOf } from '../../store/dispatches.ts';
import { postOnce } from '../../store/posts.ts';
import type { CheckResult } from '../../store/work.ts';
import { Refusal } from '../errors.ts';
import { hashOf } from '../hash.ts';
import type { Job } from '../job.ts';
import { credentialsIn } from '../push/credentials.ts';
import { branchAccount } from './branch-account.ts';

const CARD_DIFF_CHARS = 2500;
const MAX_DIFF_CHARS = 20_000_000;

type CommitAsk = Ask & { shown: Extract<Shown, { kind: 'commit' }> };

/** What an approval is bound to. */
export async function commitKey({ repo, run }: Job, head: string, checks: CheckResult[]): Promise<string> {
  const results = checks.map(({ command, passed, waivedBy }) => [command, passed, waivedBy !== undefined]);
  return `commit:${hashOf(run.state.start.commit, await repo.codeTree(head), results)}`;
}

export class DiffTooLarge extends Refusal {
  constructor(patch: string) {
    const largest = `\n${patch}`
      .split('\ndiff --git ')
      .slice(1)
      .sort((a, b) => b.length - a.length)
      .slice(0, 3)
      .filter((file, i) => i === 0 || file.length > 1e6)
      .map((file) => `${/ "?b\/(.*?)"?\n/.exec(file)?.[1]} (${(file.length / 1e6).toFixed(1)} MB)`);
    super(`The diff is over 20 MB, too much to review, so it cannot be pushed. The largest: ${largest.join(', ')}.`);
  }
}

async function reviewablePatch({ repo, run }: Job, head: string): Promise<string> {
  const patch = await repo.patch(run.state.start.commit, head);
  if (patch.length > MAX_DIFF_CHARS) throw new DiffTooLarge(patch);
  return repo.redact(patch);
}

/** The diff of the work in `head` as judges are shown it, or why they are not. */
export function patchOf(job: Job, head: string): Promise<string> {
  return reviewablePatch(job, head).catch((error: unknown) => {
    if (!(error instanceof DiffTooLarge)) throw error;
    return job.engine.settings.redact(error.message);
  });
}

/** Where the push, or the checks on it, are less than people would take them for. */
async function gapsIn({ engine, run, repo, about }: Job, head: string, checks: CheckResult[]) {
  const dispatches = await dispatchesOf(engine.store.db, run.id);
  const written = dispatches
    .filter(({ assignment }) => run.state.flow.kind !== 'phases' || assignment.spec.phase_id === about?.spec.phase_id)
    .flatMap(({ meter }) => meter.ignored ?? []);
  const pushed = written.length > 0 ? await repo.list(head) : new Map();
  const flag = (paths: string[], why: string) => [...new Set(paths)].map((path) => ({ path: repo.redact(path), why }));
  return [
    ...flag(
      written.filter((path) => !pushed.has(path)),
      'an agent wrote it, but git ignores it, so it is not in this push',
    ),
    ...flag(
      checks.flatMap(({ reusedSetup = [] }) => reusedSetup),
      "this setup command needs its secrets, so the checks used what it made before the agent's changes",
    ),
  ];
}

/** The `before_commit` checkpoint for the work in `head`, and its whole diff. */
export async function commitCard(
  job: Job,
  head: string,
  work: { title?: string; summary: string; checks: CheckResult[]; warnings: string[] },
): Promise<{ ask: CommitAsk; patch: string; cautions: string[] }> {
  const { repo, run } = job;
  const start = run.state.start.commit;
  const [key, tree, changes, patch, manifest, { earlier, cautions, advice }] = await Promise.all([
    commitKey(job, head, work.checks),
    repo.codeTree(head),
    repo.changes(start, head),
    reviewablePatch(job, head),
    repo.read(start, 'package.json'),
    branchAccount(job),
  ]);
  const checks = work.checks.map((check) => check.command);
  const commands = expandScripts(checks, manifest && decodeText(manifest));
  const flags = [
    ...(await credentialsIn(patch)),
    ...sensitiveChanges(changes, commands),
    ...(await gapsIn(job, head, work.checks)),
  ];
  const diffCut = patch.length > CARD_DIFF_CHARS;
  const diff = diffCut ? patch.slice(0, patch.lastIndexOf('\n', CARD_DIFF_CHARS)) : patch;
  const shown = {
    kind: 'commit' as const,
    start,
    tree,
    changes,
    diff,
    diffCut,
    flags,
    earlier,
    ...work,
    warnings: [...work.warnings, ...cautions, ...advice],
  };
  return { ask: { key, name: 'before_commit', about: job.about, shown }, patch, cautions };
}

export async function attachDiff(job: Job, { ask, patch }: { ask: CommitAsk; patch: string }): Promise<void> {
  if (!ask.shown.diffCut) return;
  const file = { kind: 'file' as const, name: 'changes.diff', title: 'The whole diff', text: patch };
  await job.write((tx) => postOnce(tx, job.run, `diff:${ask.key}`, file));
}
