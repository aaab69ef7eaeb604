import { type Ask, type Checkpoint, checkpointsOf, type Decision, releaseKey } from '../store/checkpoints.ts';
import { type Dispatch, dispatchesOf } from '../store/dispatches.ts';
import { Superseded } from '../store/epochs.ts';
import { postOnce } from '../store/posts.ts';
import { addRecords, type RunRecord, recordKeys } from '../store/records.ts';
import { holdsRun, type Run, type RunState, type RunStatus, saveRun } from '../store/runs.ts';
import type { Tx } from '../store/store.ts';
import type { Repository } from '../workspace/repository.ts';
import { raise, redraw } from './checkpoints/checkpoints.ts';
import { cancelRun } from './commands/cancel.ts';
import type { Engine } from './engine.ts';
import type { Job } from './job.ts';
import { RECORDS_TROUBLE } from './push/publish.ts';

/** A change to a run, stored together or not at all. */
export type Update = {
  status?: RunStatus;
  origin?: Run['origin'];
  state?: Partial<RunState>;
  records?: RunRecord[];
  /** Said in the thread, to the requester. */
  notice?: string;
  more?: (tx: Tx) => Promise<void>;
};

const stageOf = ({ state: { flow } }: Run) => (flow.kind === 'pipeline' ? flow.team.phase : undefined);

function logChanges(tx: Tx, before: Run, after: Run): void {
  const { id, status, state, origin } = after;
  const commit = state.pushed?.commit;
  if (commit !== before.state.pushed?.commit) tx.log(id, 'Code was pushed', { branch: origin.branch, commit });
  if (status !== before.status) tx.log(id, 'A run changed its status', { status, reason: state.reason });
  else if (stageOf(after) !== stageOf(before)) tx.log(id, 'A run entered a stage', { stage: stageOf(after) });
}

/**
 * One look at a run. A pass works out from the rows what should exist, by key, and makes what is missing, so it can be
 * cut short and repeated at any point. Functions that take one return undefined while they wait for an agent or a person.
 */
export class Pass implements Job {
  about: Job['about'];
  /** By phase id. */
  dispatches = new Map<string, Dispatch>();
  checkpoints: Checkpoint[] = [];
  recorded = new Set<string>();
  private asked = new Set<string>();
  private opened: Repository | undefined;

  constructor(
    readonly engine: Engine,
    public run: Run,
    readonly signal: AbortSignal,
  ) {}

  get repo(): Repository {
    if (!this.opened) throw new Error('The repository is not open');
    return this.opened;
  }

  set repo(repo: Repository) {
    this.opened = repo;
  }

  async load(): Promise<void> {
    const { db } = this.engine.store;
    const dispatches = await dispatchesOf(db, this.run.id);
    this.dispatches = new Map(dispatches.map((dispatch) => [dispatch.assignment.spec.phase_id, dispatch]));
    this.checkpoints = await checkpointsOf(db, this.run.id);
    this.recorded = await recordKeys(db, this.run.id);
    this.asked.clear();
    this.about = undefined;
  }

  async write(body: (tx: Tx) => Promise<void>): Promise<void> {
    await this.engine.store.transaction(async (tx) => {
      if (!(await holdsRun(tx, this.run))) throw new Superseded();
      await body(tx);
    });
  }

  async update({
    status = this.run.status,
    origin = this.run.origin,
    state,
    records = [],
    notice,
    more,
  }: Update): Promise<void> {
    const run = { ...this.run, status, origin, state: { ...this.run.state, ...state } };
    await this.write(async (tx) => {
      await saveRun(tx, run);
      logChanges(tx, this.run, run);
      if (records.length > 0) await addRecords(tx, run.id, records);
      if (notice)
        await postOnce(tx, run, `notice:${run.epoch}:${notice.slice(0, 80)}`, {
          kind: 'notice',
          text: notice,
          notify: true,
        });
      await more?.(tx);
    });
    this.run = run;
    for (const { key } of records) this.recorded.add(key);
  }

  async record(records: RunRecord[]): Promise<void> {
    const fresh = records.filter(({ key }) => !this.recorded.has(key));
    if (fresh.length > 0) await this.update({ records: fresh });
  }

  async show(text: string | undefined): Promise<void> {
    if (text === this.run.state.activity?.text) return;
    await this.update({ state: { activity: text === undefined ? undefined : { text, since: Date.now() } } });
  }

  /** Cancels the run, with its work kept, and ends this pass. */
  async stop(reason: string, discard = false): Promise<never> {
    await this.write(async (tx) => {
      if ((await cancelRun(tx, this.run.id, { reason, discard })).ok) return;
      // A failed run has no way to be resumed, so the card that stopped the push of its work is asked again.
      const rejected = this.checkpoints.filter(({ decision }) => decision?.choice === 'reject');
      const stoppers = rejected.filter(({ ask }) => ask.shown.kind === 'spec' || ask.shown.kind === 'spending');
      await this.release(tx, ...stoppers.map(({ ask }) => ask.key));
    });
    throw new Superseded();
  }

  find(key: string): Checkpoint | undefined {
    return this.checkpoints.find(({ current, ask }) => current && ask.key === key);
  }

  /** The decision under this key. The card is drawn up and posted only if there is none. */
  async ask(key: string, draw: () => Omit<Ask, 'key'> | Promise<Omit<Ask, 'key'>>): Promise<Decision | undefined> {
    this.asked.add(key);
    const known = this.find(key);
    if (known) return known.decision;
    const ask = { about: this.about, ...(await draw()), key };
    await this.write(async (tx) => {
      this.checkpoints.push(await raise(tx, this.run, ask, this.checkpoints.length === 0));
    });
    return undefined;
  }

  /** Lets these keys be asked again. */
  async release(tx: Tx, ...keys: string[]): Promise<void> {
    for (const checkpoint of keys.flatMap((key) => this.find(key) ?? [])) {
      await releaseKey(tx, checkpoint.id);
      // An open card loses its buttons, and a rejected one its Undo.
      if (checkpoint.status === 'open' || checkpoint.decision?.choice === 'reject')
        await redraw(tx, this.run, checkpoint.id);
      checkpoint.current = false;
    }
  }

  /** An open card that this pass did not ask for shows something that no longer holds. */
  async voidUnasked(): Promise<void> {
    const open = this.checkpoints.filter(({ status, current }) => status === 'open' && current);
    const stale = open.map(({ ask }) => ask.key).filter((key) => !this.asked.has(key) && key !== RECORDS_TROUBLE);
    if (stale.length > 0) await this.write((tx) => this.release(tx, ...stale));
  }
}
