// A mention in a run's own thread: steering while the run lasts, a follow-up once it has ended.
import { steerRun, takesSteering } from '../../runs/thread/remarks.ts';
import { say } from '../cards/answers.ts';
import type { Context } from '../context.ts';
import { control, noSuchRun, runHere } from './controls.ts';
import { fetchFiles, withoutFile } from './files.ts';
import { type Caller, type Incoming, type Reaction, record } from './incoming.ts';

/** Slack runs no commands in threads, and an agent that is told to stop only might. */
export function orderIn(text: string) {
  const word = text
    .toLowerCase()
    .replace(/[.!?]$/, '')
    .replace(/^stop$/, 'cancel');
  return (['cancel', 'status', 'resume'] as const).find((name) => name === word);
}

export async function takeMention(
  context: Context,
  caller: Caller,
  reply: Extract<Incoming, { kind: 'reply' }>,
): Promise<Reaction> {
  const { text, files = [], channel, user, threadTs, ts } = reply;
  const run = await runHere(context, caller, reply.run);
  if (!run) return noSuchRun(context, reply.run);

  const order = orderIn(text);
  if (order) return control(context, caller, { name: order, run: run.id, discard: false });

  if (!takesSteering(run)) {
    const request = { kind: 'follow-up' as const, of: run.id, goal: text, doneWhen: [], notes: [], autoApprove: false };
    const task = { request, repo: run.origin.repository, files };
    // It needs git, so it moves to a slow lane.
    return async (tx) =>
      void (await record(tx, `task:${channel}:${ts}`, { kind: 'task', channel, user, threadTs, task }));
  }
  if (!text && files.length === 0) return say('Say what the agents should know or do differently.');
  const { attachments, leftOut } = await fetchFiles(context, files);
  if (leftOut[0]) return say(withoutFile(leftOut[0]));
  return async (tx) => {
    const problem = await steerRun(tx, run.id, { by: caller.person, text, attachments });
    return problem ? say(problem) : undefined;
  };
}
