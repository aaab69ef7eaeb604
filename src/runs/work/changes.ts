// What becomes of the changes that a call, or a background process, has made to an agent's files.
import { relative, resolve } from 'node:path';
import { notices } from '../../agent/prompts/notices.ts';
import type { Meter } from '../../store/dispatches.ts';
import { SANDBOX_PATHS } from '../../workspace/sandbox/sandbox.ts';
import { hostsGranted } from '../checkpoints/network.ts';
import { approves, Hold, need } from '../job.ts';
import { destructiveKey } from './outcome.ts';
import type { Entry } from './transcript.ts';
import type { Worker } from './worker.ts';

type Pending = NonNullable<Meter['pending']>;

/** Stands for a call's id and text where the changes were made between calls. */
const BACKGROUND = { id: '', text: '(a background process)' };

/** Decides what becomes of a call that has run. Until then its tree is not the dispatch's snapshot. False if undone. */
export async function settle(worker: Worker, call: string, pending: Pending, used: Partial<Meter>): Promise<boolean> {
  const { id, deniedHosts, commit } = pending;
  let entries: Entry[] = [];
  let snapshot = worker.meter.snapshot;
  try {
    const granted = await hostsGranted(worker, deniedHosts, call);
    if (granted && (await isRepeatable(worker, call, commit))) {
      // It runs again from the same tree, and counts once.
      used = { ...used, toolCalls: (used.toolCalls ?? worker.meter.toolCalls) - 1 };
    } else {
      const refused = await refusedLosses(worker, call, commit);
      const content = [
        pending.content,
        deniedHosts.length > 0 && (granted ? notices.networkGranted : notices.networkRejected)(deniedHosts),
        refused && notices.destructiveRejected(refused),
      ]
        .filter(Boolean)
        .join('\n\n');
      if (id !== BACKGROUND.id) entries = [{ kind: 'result', id, content, isError: pending.isError || !!refused }];
      else if (content) entries = [{ kind: 'say', text: content }];
      if (!refused) snapshot = commit;
    }
  } catch (error) {
    if (error instanceof Hold) await worker.record([], { ...used, pending });
    throw error;
  }
  if (snapshot !== commit || worker.meter.pending) await (await worker.workspace()).restore(snapshot);
  await worker.record(entries, { ...used, snapshot, pending: undefined });
  return snapshot === commit;
}

/**
 * When an agent stops calling tools: takes in what its processes have written since its last call, and the `artifacts`
 * that setup had made. A return ends those processes. False when a person has refused that, and the agent has been told.
 */
export async function collectWork(worker: Worker, artifacts: string[], returns: boolean): Promise<boolean> {
  const { pending, ignored = [] } = worker.meter;
  if (pending) return settle(worker, BACKGROUND.text, pending, {});
  const workspace = await worker.workspace();
  if (returns) await workspace.endSession();
  if (worker.judges) return true;
  const named = artifacts.map((path) => relative(SANDBOX_PATHS.tree, resolve(SANDBOX_PATHS.tree, path)));
  const snapshot = await workspace.snapshot(workspace.mayHaveChanged ? undefined : [], [...named, ...ignored]);
  const { commit } = snapshot;
  if (commit === worker.meter.snapshot && String(snapshot.ignored) === String(ignored)) return true;
  const change = { id: BACKGROUND.id, content: '', isError: false, deniedHosts: [], commit };
  return settle(worker, BACKGROUND.text, change, { ignored: snapshot.ignored });
}

/** A file that was moved in from /tmp or an ignored folder has no other copy, so undoing the call would lose it. */
async function isRepeatable({ repo, meter }: Worker, call: string, commit: string): Promise<boolean> {
  if (commit === meter.snapshot || !/\b(?:mv|(?<!git )rm)\s/.test(call)) return true;
  const changes = await repo.changes(meter.snapshot, commit);
  return changes.every(({ status }) => status === 'deleted');
}

/** The files that this call destroyed, if a person has said no to that. */
async function refusedLosses(worker: Worker, call: string, commit: string): Promise<string[] | undefined> {
  const { repo, meter, dispatch } = worker;
  if (commit === meter.snapshot || worker.judges) return undefined;
  const { from, conflicts } = dispatch.assignment;
  const lost = (await repo.destroyed(from, commit)).filter(
    ({ path, how }) => how === 'deleted' || !conflicts.includes(path),
  );
  if (lost.length === 0) return undefined;
  const earlier = new Set((await repo.destroyed(from, meter.snapshot)).map(({ path, how }) => `${how} ${path}`));
  const files = lost.filter(({ path, how }) => !earlier.has(`${how} ${path}`));
  if (files.length === 0) return undefined;
  const shown = { kind: 'destructive' as const, call, files };
  const decision = await need(worker, {
    key: await destructiveKey(worker, commit),
    name: 'before_destructive_edit',
    shown,
  });
  return approves(decision) ? undefined : files.map(({ path }) => path);
}
