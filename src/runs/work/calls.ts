import { isMcpName } from '../../agent/mcp-rules.ts';
import type { Reply, ToolCall } from '../../agent/model.ts';
import { notices } from '../../agent/prompts/notices.ts';
import { describeCall, isReadOnly, runTool } from '../../agent/tools/registry.ts';
import type { ToolResult } from '../../agent/tools/tool.ts';
import type { Outcome } from '../../store/work.ts';
import { missedHosts, runOptions } from '../checkpoints/network.ts';
import { settle } from './changes.ts';
import { runMcpCall } from './mcp.ts';
import { stopped } from './outcome.ts';
import { decidePrinted } from './printed.ts';
import type { Entry } from './transcript.ts';
import { budgetLeft } from './turn.ts';
import type { Worker } from './worker.ts';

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
  if (worker.meter.pending) return void (await settle(worker, spell(next), worker.meter.pending, {}));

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

  const { commit, undone, ignored } = await workspace.snapshot(done.touched === 'any' ? undefined : done.touched);
  const known = worker.meter.ignored ?? [];
  const newlyIgnored = ignored.filter((path) => !known.includes(path));
  const content = [
    done.content,
    undone.length > 0 && notices.undone(undone),
    newlyIgnored.length > 0 && notices.ignored(newlyIgnored),
  ];
  const pending = {
    ...{ id: done.id, content: content.filter(Boolean).join('\n\n'), isError: done.isError, commit },
    deniedHosts: missedHosts(done.deniedHosts, run),
  };
  await settle(worker, spell(next), pending, { ...used, ignored: [...known, ...newlyIgnored] });
  return undefined;
}

/** A command is shown whole, since that is what people are asked about. */
function spell(call: ToolCall): string {
  const { input } = call;
  const command = typeof input === 'object' && input !== null && 'command' in input && input.command;
  return typeof command === 'string' ? command : describeCall(call);
}
