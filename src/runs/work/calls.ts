import { isMcpName } from '../../agent/mcp/rules.ts';
import type { Reply, ToolCall } from '../../agent/model.ts';
import { notices } from '../../agent/notices.ts';
import { describeCall, isReadOnly, runTool, type ToolResult } from '../../agent/tools.ts';
import type { Meter } from '../../store/dispatches.ts';
import type { Outcome } from '../../store/work.ts';
import { hostsGranted, missedHosts, runOptions } from '../checkpoints/network.ts';
import { approves, Hold, need } from '../job.ts';
import { runMcpCall } from './mcp.ts';
import { destructiveKey, stopped } from './outcome.ts';
import { decidePrinted } from './printed.ts';
import type { Entry } from './transcript.ts';
import { budgetLeft } from './turn.ts';
import type { Worker } from './worker.ts';

type Pending = NonNullable<Meter['pending']>;

const result = ({ id, content, isError }: Pick<ToolResult, 'id' | 'content' | 'isError'>): Entry => ({
  kind: 'result',
  id,
  content,
  isError,
});

/** Results for calls that will not run. */
export const notRun = (calls: ToolCall[], content: string) =>
  calls.map(({ id }) => result({ id, content, isError: true }));

/** Runs the next call of a reply, or the next stretch of read-only ones together. */
export async function runCalls(worker: Worker, reply: Reply): Promise<Outcome | undefined> {
  const calls = worker.transcript.unanswered;
  const [next] = calls;
  if (!next) return undefined;
  if (worker.meter.pending) return settle(worker, next, worker.meter.pending, {});

  const printed = calls.length === reply.calls.length ? await decidePrinted(worker, reply.text) : undefined;
  if (printed?.approved === false) {
    await worker.record(notRun(calls, printed.notice));
    return undefined;
  }
  const left = budgetLeft(worker);
  if (left.toolCalls <= 0 || left.ms <= 0) {
    await worker.record(notRun(calls, notices.budgetSpent()));
    return stopped(worker, 'budget');
  }

  if (isMcpName(next.name)) return runMcpCall(worker, next, left.ms);

  const firstWrite = calls.findIndex((call) => !isReadOnly(call));
  const batch =
    firstWrite === 0 ? [next] : calls.slice(0, Math.min(firstWrite < 0 ? calls.length : firstWrite, left.toolCalls));
  const workspace = await worker.workspace();
  const run = await runOptions(worker, left.ms, { offline: next.name !== 'Bash' });
  const context = { workspace, permissions: worker.permissions, run };
  const started = performance.now();
  const ran = await Promise.all(batch.map((call) => runTool(call, context)));
  const results = ran.map((done) => ({ ...done, content: worker.engine.settings.redact(done.content) }));
  const used = {
    toolCalls: worker.meter.toolCalls + batch.length,
    wallMs: worker.meter.wallMs + performance.now() - started,
  };
  const [done] = results;
  if (firstWrite !== 0 || !done || done.touched.length === 0) {
    await worker.record(results.map(result), used);
    return undefined;
  }

  const { commit, undone } = await workspace.snapshot(done.touched === 'any' ? undefined : done.touched);
  const content = undone.length > 0 ? `${done.content}\n\n${notices.undone(undone)}` : done.content;
  const deniedHosts = missedHosts(done.deniedHosts, run);
  return settle(worker, next, { id: done.id, content, isError: done.isError, deniedHosts, commit }, used);
}

/** Decides what becomes of a call that has run. Until then its tree is not the dispatch's snapshot. */
async function settle(worker: Worker, call: ToolCall, pending: Pending, used: Partial<Meter>): Promise<undefined> {
  const before = worker.meter.snapshot;
  const { deniedHosts, commit } = pending;
  let entries: Entry[];
  let snapshot = before;
  try {
    if (await hostsGranted(worker, deniedHosts, spell(call))) {
      // It runs again from the same tree, and counts once.
      used = { ...used, toolCalls: (used.toolCalls ?? worker.meter.toolCalls) - 1 };
      entries = [];
    } else {
      const refused = await refusedLosses(worker, call, commit);
      const notes = [
        ...(deniedHosts.length > 0 ? [notices.networkRejected(deniedHosts)] : []),
        ...(worker.setupFailure ? [notices.setupFailed(worker.setupFailure)] : []),
        ...(refused ? [notices.destructiveRejected(refused)] : []),
      ];
      worker.setupFailure = undefined;
      const content = [pending.content, ...notes].join('\n\n');
      entries = [result({ id: call.id, content, isError: pending.isError || refused !== undefined })];
      if (!refused) snapshot = commit;
    }
  } catch (error) {
    if (error instanceof Hold) await worker.record([], { ...used, pending });
    throw error;
  }
  if (snapshot !== commit || worker.meter.pending) await (await worker.workspace()).restore(snapshot);
  await worker.record(entries, { ...used, snapshot, pending: undefined });
  return undefined;
}

/** The files that this call destroyed, if a person has said no to that. */
async function refusedLosses(worker: Worker, call: ToolCall, commit: string): Promise<string[] | undefined> {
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
  const shown = { kind: 'destructive' as const, call: spell(call), files };
  const decision = await need(worker, {
    key: await destructiveKey(worker, commit),
    name: 'before_destructive_edit',
    shown,
  });
  return approves(decision) ? undefined : files.map(({ path }) => path);
}

/** A command is shown whole, since that is what people are asked about. */
function spell(call: ToolCall): string {
  const { input } = call;
  const command = typeof input === 'object' && input !== null && 'command' in input && input.command;
  return typeof command === 'string' ? command : describeCall(call);
}
