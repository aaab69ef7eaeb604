// An agent's MCP tools: what it is offered, and what stands between its call and the server.

import { aborted } from 'node:util';
import { plainOutput, wellFormed } from '../../agent/excerpt.ts';
import type { McpResult } from '../../agent/mcp/connection.ts';
import { type McpServer, McpUnavailable } from '../../agent/mcp/server.ts';
import { isSafe, mayUseServer, mayUseTool, serverRule } from '../../agent/mcp-rules.ts';
import type { ToolSchema } from '../../agent/messages.ts';
import type { ToolCall } from '../../agent/model.ts';
import { fitOutput } from '../../agent/tools/long-output.ts';
import { mapStrings } from '../../plan/map-strings.ts';
import { type Ask, checkpointsOf, releaseKey } from '../../store/checkpoints.ts';
import { hashOf } from '../hash.ts';
import { approves, Hold, trouble } from '../job.ts';
import type { Worker } from './worker.ts';

const MAX_CALL_MS = 600_000;
const MAYBE_RAN = 'The bot was stopped during this call, so it may or may not have taken effect.';

const serversOf = ({ engine, run }: Worker) => engine.mcp.get(run.origin.repository) ?? [];

const rulesOf = ({ permissions: { mcp }, judges }: Worker) => ({ ...mcp, safeOnly: mcp.safeOnly || judges });

/** Other agents may wait for the same start, so a job that ends only stops waiting. */
async function reach({ signal }: Worker, server: McpServer) {
  const reaching = server.reach();
  await Promise.race([reaching, aborted(signal, reaching)]);
  signal.throwIfAborted();
  return reaching;
}

/** The tools for a conversation's preamble. Holds the job if a server that the agent may use is down. */
export async function mcpToolsFor(worker: Worker): Promise<ToolSchema[]> {
  const rules = rulesOf(worker);
  const offer = async (server: McpServer) =>
    (await reach(worker, server)).tools.filter(({ own }) => mayUseTool(rules, server.settings, own));
  try {
    const usable = serversOf(worker).filter(({ settings }) => mayUseServer(rules, settings));
    const tools = (await Promise.all(usable.map(offer))).flat();
    return tools.map(({ schema }) => mapStrings(schema, worker.engine.settings.redact));
  } catch (error) {
    if (!(error instanceof McpUnavailable)) throw error;
    const reason = `${error.message} Retry once it is back, or ask the operator to check it with team-dispatch doctor.`;
    throw new Hold(trouble({ cause: 'mcp', reason, output: error.output }));
  }
}

/** Makes one call and stores its result. Holds the job while a person has yet to decide on it. */
export async function runMcpCall(worker: Worker, call: ToolCall, leftMs: number): Promise<undefined> {
  const { content, isError, ms = 0 } = await attempt(worker, call, Math.min(leftMs, MAX_CALL_MS));
  // Before the cut, which could leave half a secret.
  const text = worker.engine.settings.redact(wellFormed(plainOutput(content)));
  const shown = (await fitOutput(text, await worker.workspace())) || '(no output)';
  const { toolCalls, wallMs } = worker.meter;
  await worker.record([{ kind: 'result', id: call.id, content: shown, isError }], {
    toolCalls: toolCalls + 1,
    wallMs: wallMs + ms,
  });
  return undefined;
}

async function attempt(worker: Worker, call: ToolCall, timeout: number): Promise<McpResult & { ms?: number }> {
  const offered = worker.transcript.opening.preamble.tools.find(({ name }) => name === call.name);
  if (!offered) return { content: `You have no tool ${call.name}.`, isError: true };
  const { ask, standing, begun } = await approvalsOf(worker, call);
  const notRun = (why: string) => ({
    content: begun ? `${MAYBE_RAN} It was not repeated. ${why}` : `This call did not run. ${why}`,
    isError: true,
  });
  if (standing?.decision && !approves(standing.decision)) {
    return notRun('A person rejected it. Do not do the same by other means, and say in your return what is undone.');
  }

  const server = serversOf(worker).find(({ settings }) => call.name.startsWith(`${serverRule(settings)}__`));
  if (!server) return notRun('The operator no longer lists its server. Go on without it.');
  const reached = await reach(worker, server).catch((error: unknown) => {
    if (error instanceof McpUnavailable) return error;
    throw error;
  });
  if (reached instanceof McpUnavailable)
    return notRun(`${reached.message} Try later, or say in your return what is undone.`);
  const tool = reached.tools.find(({ schema }) => schema.name === call.name);
  if (!tool || !mayUseTool(rulesOf(worker), server.settings, tool.own)) {
    return notRun('The tool is no longer on offer. Go on without it.');
  }

  if (!isSafe(server.settings, tool.own)) {
    if (!standing?.decision) throw new Hold(ask);
    await worker.write((tx) => releaseKey(tx, standing.id));
  }
  const started = performance.now();
  const result = await reached.connection.call(tool, call.input, { timeout, signal: worker.signal });
  const now = mapStrings(tool.schema.input_schema, worker.engine.settings.redact);
  const hasChanged = result.isError && hashOf(now) !== hashOf(offered.input_schema);
  const news = hasChanged ? `\n\nThe tool has changed. Its input is now: ${JSON.stringify(tool.inputSchema)}` : '';
  return { ...result, content: result.content + news, ms: performance.now() - started };
}

/**
 * An approval serves for one attempt: its key is released just before the server is called. So a released approval of a
 * call that has no result means that the call has begun, and it takes a new approval to make it again.
 */
async function approvalsOf({ engine, run, dispatch, meter, transcript, about }: Worker, call: ToolCall) {
  const key = `mcp:${hashOf(dispatch.id, meter.opened, transcript.lastTurn, call)}`;
  const asked = (await checkpointsOf(engine.store.db, run.id)).filter(({ ask }) => ask.key === key);
  const begun = asked.some(({ current, decision }) => !current && decision && approves(decision));
  const shown = { kind: 'mcp' as const, tool: call.name, input: JSON.stringify(call.input, null, 2), begun };
  const ask: Ask = { key, name: 'before_mcp_call', about, shown };
  return { ask, begun, standing: asked.find(({ current }) => current) };
}
