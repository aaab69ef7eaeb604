// The agent loop. Each step reads where the journal stands, so a job that starts again simply goes on.

import type { AgentDefinition } from '../../agent/definitions.ts';
import { openConversation } from '../../agent/prompts/conversation.ts';
import { claimDispatch, type Dispatch, type DispatchState, saveDispatch } from '../../store/dispatches.ts';
import { Superseded } from '../../store/epochs.ts';
import { joinLine } from '../../store/line.ts';
import { getRun, type Run, wake } from '../../store/runs.ts';
import type { Outcome } from '../../store/work.ts';
import { yieldToEventLoop } from '../../workspace/fs/event-loop.ts';
import type { Repository } from '../../workspace/repository.ts';
import type { Engine } from '../engine.ts';
import { askAbout } from '../job.ts';
import { recordFiles } from '../push/run-records.ts';
import { agentNamed, crewAt } from '../repository/crew.ts';
import { collectGarbage } from '../repository/garbage.ts';
import { withRepository } from '../repository/run-folder.ts';
import { runCalls } from './calls.ts';
import { unheard } from './hear.ts';
import { mcpToolsFor } from './mcp.ts';
import { modelFor } from './models.ts';
import { withRecordPaths } from './records.ts';
import { compact } from './restart.ts';
import { type Progress, takeTurn } from './turn.ts';
import { judgeReply } from './verdict.ts';
import { doing, Worker } from './worker.ts';

export async function workDispatch(engine: Engine, id: string, stopping: AbortSignal): Promise<void> {
  const dispatch = await claimDispatch(engine.store.db, id);
  const run = dispatch && (await getRun(engine.store.db, dispatch.runId));
  // A failed run still works when a person has it pushed and it conflicts.
  if (!dispatch || !run || (run.status !== 'live' && run.status !== 'failed')) return;

  await engine.watch({ table: 'dispatches', id, epoch: dispatch.epoch }, stopping, async (signal) => {
    let state: DispatchState;
    try {
      const outcome = await withRepository(engine, run, (repo) => runAgent(engine, run, repo, signal, dispatch));
      state = { at: 'returned', outcome };
    } catch (error) {
      if (signal.aborted || error instanceof Superseded) throw error;
      const { agent, spec } = dispatch.assignment;
      state = { at: 'held', ask: { ...askAbout(engine, run, error), about: { agent, spec } }, since: Date.now() };
    }
    await engine.store.transaction(async (tx) => {
      await wake(tx, run.id);
      // Under the run's lock, so that steering which was promised to this agent cannot slip past its return.
      const crossed =
        state.at === 'returned' && !state.outcome.stoppedBy && (await unheard(tx.db, dispatch)).length > 0;
      if (crossed) state = { at: 'working' };
      const saved = await saveDispatch(tx, { ...dispatch, state, meter: { ...dispatch.meter, activity: undefined } });
      if (crossed && saved) await joinLine(tx, dispatch);
    });
  });
}

async function runAgent(engine: Engine, run: Run, repo: Repository, signal: AbortSignal, dispatch: Dispatch) {
  const crew = await crewAt(repo, run.state.start.base);
  const definition = agentNamed(crew, dispatch.assignment.agent);
  const worker = new Worker(engine, run, repo, signal, dispatch, definition);
  return loop(worker, definition, crew.guide).finally(() => worker.site.close());
}

async function loop(worker: Worker, definition: AgentDefinition, guide: string | undefined): Promise<Outcome> {
  const { engine, run, repo, signal, dispatch } = worker;
  (await worker.workspace()).provideRecords(await recordFiles(worker));
  if (dispatch.meter.entries > 0) {
    await worker.load();
    worker.site.noteResume();
    await worker.show();
  } else {
    const { spec, notes } = dispatch.assignment;
    const { start } = run.state;
    const model = modelFor(engine, definition);
    const opening = openConversation({
      definition,
      spec: withRecordPaths(run, spec),
      permissions: worker.permissions,
      model,
      guide,
      branches: { own: run.origin.branch, base: start.baseBranch, baseCommit: start.base },
      mcpTools: await mcpToolsFor(worker),
      notes,
    });
    await worker.record([{ kind: 'open', ...opening, text: engine.settings.redact(opening.text) }], doing('Thinking'));
  }

  const progress: Progress = { replies: 0, restarted: false };
  let outcome: Outcome | undefined;
  let swept = worker.meter.snapshot;
  while (!outcome) {
    await yieldToEventLoop();
    signal.throwIfAborted();
    if (swept !== worker.meter.snapshot) await collectGarbage(engine, run.id, repo);
    swept = worker.meter.snapshot;
    const { reply, asksSummary } = worker.transcript;
    const news = reply || asksSummary ? [] : await worker.site.takeNews();
    if (news.length > 0) await worker.say(engine.settings.redact(news.join('\n\n')));
    if (!reply || reply.stop === 'continue') outcome = await takeTurn(worker, definition, progress);
    else if (asksSummary || reply.stop === 'full') outcome = await compact(worker);
    else if (reply.stop === 'tools' && reply.calls.length > 0) outcome = await runCalls(worker, reply);
    else outcome = await judgeReply(worker, reply);
  }
  return outcome;
}
