import { isDeepStrictEqual } from 'node:util';
import type { Activity, Notice } from '../domain/event.ts';
import { hashOf } from '../domain/hash.ts';
import type { RunRecord } from '../domain/record.ts';
import { type ActiveState, isActive, type Run, type RunCode, type RunState } from '../domain/run.ts';
import { Superseded } from '../store/epochs.ts';
import { postOnce } from '../store/posts.ts';
import { addRecords } from '../store/records.ts';
import { lockRunAtEpoch, saveRun } from '../store/runs.ts';
import type { Store, Tx } from '../store/store.ts';
import { type Done, done } from './result.ts';

/** A change to a run, stored together or not at all. */
export type RunUpdate = Partial<Pick<Run, 'state' | 'origin' | 'flow'>> & {
  code?: Partial<RunCode>;
  records?: RunRecord[];
  /** Posted in the thread, with a mention of the requester. */
  notice?: Notice;
  more?: (tx: Tx) => Promise<void>;
};

/** Only a run that is live or has failed can be busy. */
export const withBusy = (state: RunState, busy: Pick<ActiveState, 'activity' | 'pushing'>): RunState =>
  isActive(state) ? { ...state, ...busy } : state;

export const asIdle = (state: RunState) => withBusy(state, { activity: undefined, pushing: undefined });

export function logStatus(tx: Tx, { id, state }: Run): void {
  tx.log(id, 'A run changed its status', {
    status: state.status,
    reason: 'reason' in state ? state.reason : undefined,
  });
}

/** Writes a run for as long as this job holds its epoch. */
export class RunWriter {
  /** The keys of the run's stored records. */
  recorded = new Set<string>();

  constructor(
    private readonly store: Store,
    public run: Run,
  ) {}

  write = (body: (tx: Tx) => Promise<void>): Promise<void> =>
    this.store.transaction(async (tx) => {
      if (!(await lockRunAtEpoch(tx, this.run))) throw new Superseded();
      await body(tx);
    });

  /** Always `done`, so that a workflow can end a step with it. */
  update = async ({ code, records = [], notice, more, ...changes }: RunUpdate): Promise<Done> => {
    const run = { ...this.run, ...changes, code: { ...this.run.code, ...code } };
    await this.write(async (tx) => {
      await saveRun(tx, run);
      if (run.state.status !== this.run.state.status) logStatus(tx, run);
      if (records.length > 0) await addRecords(tx, run.id, records);
      if (notice) await postNotice(tx, run, `notice:${run.epoch}:${hashOf(notice)}`, notice, true);
      await more?.(tx);
    });
    this.run = run;
    for (const { key } of records) this.recorded.add(key);
    return done();
  };

  /** Stores those that are new. */
  record = async (records: RunRecord[]): Promise<void> => {
    const fresh = records.filter(({ key }) => !this.recorded.has(key));
    if (fresh.length > 0) await this.update({ records: fresh });
  };

  setActivity = async (event: Activity | undefined): Promise<void> => {
    const { state } = this.run;
    if (!isActive(state) || isDeepStrictEqual(event, state.activity?.event)) return;
    await this.update({ state: { ...state, activity: event && { event, since: Date.now() } } });
  };
}

/** Each key is posted once. With `notify`, the requester is mentioned. */
export const postNotice = (tx: Tx, run: Run, key: string, event: Notice, notify = false) =>
  postOnce(tx, run, key, { kind: 'notice', event, notify });
