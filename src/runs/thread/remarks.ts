// Steering and files are stored for the run. Each agent picks them up itself, in work/hear.ts.
import { dispatchesOf } from '../../store/dispatches.ts';
import { postOnce } from '../../store/posts.ts';
import { type Attachment, insertRemark, remarksOf } from '../../store/remarks.ts';
import { type Run, wake } from '../../store/runs.ts';
import type { Tx } from '../../store/store.ts';
import type { Person } from '../../store/work.ts';
import { byline } from '../checkpoints/checkpoints.ts';
import type { Pass } from '../pass.ts';
import { entryKey, returns } from '../push/entries.ts';
import { excessIn } from './attachments.ts';

const MAX_STEERING_CHARS = 4000;
const MAX_REMARKS = 50;

type Said = { by: Person; text: string; attachments: Attachment[] };

export const takesSteering = ({ status }: Run): boolean => status === 'live' || status === 'cancelled';

/** Why the run cannot take this, if it cannot. It locks the run, so the answer holds for the transaction. */
export async function remarkProblem(tx: Tx, runId: string, { text, attachments }: Said): Promise<string | undefined> {
  await wake(tx, runId);
  const earlier = await remarksOf(tx.db, runId);
  if (text.length > MAX_STEERING_CHARS) {
    return `Steering may have ${MAX_STEERING_CHARS} characters. Send it again, with the rest as a file.`;
  }
  if (text && earlier.filter(({ answers }) => !answers).length >= MAX_REMARKS) {
    return `A run can be steered ${MAX_REMARKS} times. Put the rest in a follow-up.`;
  }
  const excess = excessIn([...earlier.flatMap(({ files }) => files), ...attachments.map(({ file }) => file)]);
  return excess && `Nothing was passed on, as ${excess}. Send it again with less.`;
}

/** Gives its number. The caller holds the run's row. */
export async function addRemark(tx: Tx, runId: string, { by, text, attachments }: Said): Promise<number> {
  const seq = (await remarksOf(tx.db, runId)).length + 1;
  const files = attachments.map(({ file }) => file);
  await insertRemark(tx, runId, { seq, by, at: Date.now(), text, files }, attachments);
  return seq;
}

async function whoHears(tx: Tx, run: Run): Promise<string> {
  if (run.status === 'cancelled') return 'The run is cancelled, so its agents get it if it is resumed.';
  const dispatches = await dispatchesOf(tx.db, run.id);
  const agents = dispatches.filter(({ state }) => state.at !== 'returned').length;
  if (agents > 0) {
    const who = agents === 1 ? 'The agent at work gets it at its' : `The ${agents} agents at work get it at their`;
    return `${who} next turn, and so does any that starts later.`;
  }
  const done =
    dispatches.length > 0 ? ' To have a task graph or finished work changed, press Send back on its card.' : '';
  return `No agent is at work, so only one that starts or goes on later gets it.${done}`;
}

/** Stores steering and acknowledges it in the thread. Gives the reason if it was not taken. */
export async function steerRun(tx: Tx, runId: string, said: Said): Promise<string | undefined> {
  const run = await wake(tx, runId);
  if (!run || !takesSteering(run)) return 'The run has just ended. Send that again to propose a follow-up.';
  const problem = await remarkProblem(tx, runId, said);
  if (problem) return problem;
  const seq = await addRemark(tx, runId, said);
  const terms = 'It goes on record in progress.md, and changes no criteria, tools or budget.';
  const text = `Noted, ${said.by.name}. ${await whoHears(tx, run)} ${terms}`;
  await postOnce(tx, run, `steering:${seq}`, { kind: 'notice', text, notify: false });
  tx.log(runId, 'A run was steered', { by: said.by.id });
  return undefined;
}

/** Writes each steering once: under the first result that it bore on, else under the last when no agent is at work. */
export async function recordSteering(pass: Pass): Promise<void> {
  const returned = returns(pass);
  if (returned.length === 0) return;
  const resting = [...pass.dispatches.values()].every(({ state }) => state.at === 'returned');
  const records = (await remarksOf(pass.engine.store.db, pass.run.id)).flatMap((remark) => {
    const heard = returned.find(({ dispatch }) => (dispatch.meter.heard ?? 0) >= remark.seq);
    const under = heard ?? (resting ? returned.at(-1) : undefined);
    if (!under || !remark.text || remark.answers) return [];
    const title = heard ? 'Steering' : 'Steering, after this result';
    const part = { title, lines: [`From ${byline(remark)}: ${remark.text}`] };
    return { key: `steering-${pass.run.id}-${remark.seq}-${remark.at}`, entryKey: entryKey(pass.run, under), part };
  });
  await pass.record(records);
}
