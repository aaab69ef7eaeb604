import { sentence } from '../plan/format.ts';
import { type Ask, type Decision, decidedUnder, type Shown } from '../store/checkpoints.ts';
import type { Run } from '../store/runs.ts';
import { DatabaseAway, type Tx } from '../store/store.ts';
import type { About } from '../store/work.ts';
import { GitError } from '../workspace/git/errors.ts';
import type { Repository } from '../workspace/repository.ts';
import { type Engine, sourceOf } from './engine.ts';
import { DISK_FULL_MESSAGE, isDiskFull, Refusal } from './errors.ts';

/** What advancing a run and working a dispatch have in common. */
export type Job = {
  engine: Engine;
  run: Run;
  repo: Repository;
  signal: AbortSignal;
  /** The spec that checkpoints raised here belong to. */
  about?: About;
  /** A transaction that throws Superseded, and writes nothing, once the job's epoch has moved. */
  write(body: (tx: Tx) => Promise<void>): Promise<void>;
  /** Puts what is going on on the card. */
  show(activity: string | undefined): Promise<void>;
};

/** What the operator has set for the job's repository. */
export const settingsFor = ({ engine, run }: Job) => sourceOf(engine, run.origin.repository).settings;

/** Ends a job that needs a person. It is run again from stored state after the decision. */
export class Hold extends Error {
  constructor(readonly ask: Ask) {
    super(ask.name);
  }
}

/** The decision on a checkpoint. While there is none, the job is held. */
export async function need(job: Job, ask: Ask): Promise<Decision> {
  const decided = await decidedUnder(job.engine.store.db, job.run.id, ask.key);
  const decision = decided.find((checkpoint) => checkpoint.ask.key === ask.key)?.decision;
  if (!decision) throw new Hold({ about: job.about, ...ask });
  return decision;
}

export const approves = (decision: Decision) => decision.choice === 'approve' || decision.choice === 'always';

type Trouble = Omit<Extract<Shown, { kind: 'trouble' }>, 'kind'>;

export function trouble(what: Trouble): Ask {
  return { key: `trouble:${what.cause}`, name: 'retry', shown: { kind: 'trouble', ...what } };
}

/** What to put to people when a job has thrown. What they cannot help with is thrown on, to the queue. */
export function askAbout(engine: Engine, run: Run, error: unknown): Ask {
  if (error instanceof Hold) return error.ask;
  if (error instanceof DatabaseAway) throw error;
  engine.log.error({ err: error, run: run.id }, 'A run has stalled');
  return trouble({ cause: error instanceof GitError ? 'git' : 'other', reason: explain(engine, error) });
}

export function explain(engine: Engine, error: unknown): string {
  const message = engine.settings.redact(error instanceof Error ? error.message : String(error));
  if (error instanceof GitError || error instanceof Refusal) return message;
  if (isDiskFull(error)) return DISK_FULL_MESSAGE;
  return `Something unexpected went wrong: ${sentence(message)} The bot's log has the details.`;
}
