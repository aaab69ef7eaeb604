import { randomInt } from 'node:crypto';
import type { Phase } from '../../plan/plan.ts';
import { savePack } from '../../store/packs.ts';
import { addRecords, type RunRecord } from '../../store/records.ts';
import { getRun, insertRun, type Origin, type Request, type RunState } from '../../store/runs.ts';
import type { Db } from '../../store/schema.ts';
import { DatabaseAway, type Tx } from '../../store/store.ts';
import type { Person } from '../../store/work.ts';
import type { Repository } from '../../workspace/repository.ts';
import { type Engine, sourceOf } from '../engine.ts';
import { Refusal } from '../errors.ts';
import { explain } from '../job.ts';
import { checkBranchNames, checkRecordsBranch } from '../repository/branch-names.ts';
import { type Crew, crewAt } from '../repository/crew.ts';
import { declaredCommands, type Files, filesAt } from '../repository/files.ts';
import { addressOf } from '../repository/identity.ts';
import { NoPlan } from '../repository/plan.ts';
import { withRepository } from '../repository/run-folder.ts';
import { type Place, runFile } from '../repository/starting-point.ts';
import { takeRoom } from './room.ts';

export type Caller = { channel: string; requester: Person; repository: string };

export type Refused = { ok: false; reason: string; noPlan?: boolean; phases?: Pick<Phase, 'id' | 'title' | 'line'>[] };

/**
 * A run that does not exist until `insert` is called, so that a refusal leaves nothing behind. Inserts take turns until
 * their transactions end, and one throws a Refusal if the last room has gone meanwhile.
 */
export type Prepared = { ok: true; id: string; insert(tx: Tx): Promise<void> } | Refused;

export class UnknownPhase extends Refusal {
  constructor(
    reason: string,
    readonly phases: Phase[],
  ) {
    super(reason);
  }
}

/** A function is for a flow that depends on which runs exist when this one is stored. */
type Flow = RunState['flow'] | ((db: Db) => Promise<RunState['flow']>);

/** A run's first look at its branch. */
export type Draft = {
  files: Files;
  crew: Crew;
  checks: string[];
  /** Keeps the run's folder and gives the run. Without this call both are dropped. */
  open(
    by: Caller,
    run: { request: Request; title: string; flow: Flow; place?: Place; records?: RunRecord[] },
  ): Prepared;
};

export async function refusing<T>(engine: Engine, body: () => Promise<T>): Promise<T | Refused> {
  try {
    return await body();
  } catch (error) {
    if (error instanceof DatabaseAway) throw error;
    if (!(error instanceof Refusal)) engine.log.warn({ err: error }, 'A command was refused');
    const phases = error instanceof UnknownPhase ? error.phases : undefined;
    return {
      ok: false,
      reason: explain(engine, error),
      noPlan: error instanceof NoPlan,
      phases: phases?.map(({ id, title, line }) => ({ id, title, line })),
    };
  }
}

export async function newRunId(engine: Engine): Promise<string> {
  const id = `r${randomInt(36 ** 5, 36 ** 6).toString(36)}`;
  return (await getRun(engine.store.db, id)) ? newRunId(engine) : id;
}

export function drafting<T>(
  engine: Engine,
  run: { id: string; repository: string; place: Place; request?: Request },
  body: (draft: Draft) => Promise<T>,
): Promise<T> {
  const { id, repository } = run;
  const packs: { id: number; pack: Uint8Array }[] = [];
  const packStore = {
    save: async (pack: Uint8Array) => packs.push({ id: packs.length + 1, pack }),
    after: async (last: number) => packs.slice(last),
  };
  const look = async (repo: Repository, drop: () => void) => {
    const start = await repo.start(run.place);
    const { baseBranch } = start;
    const { heads } = run.place.fetched;
    if (run.place.progressPath === runFile(id, 'progress.md')) await checkRecordsBranch(repo, heads, start.base);
    const [files, crew] = await Promise.all([filesAt(repo, start.commit), crewAt(repo, start.base)]);
    const declared = await declaredCommands(files);
    const { setup = declared.setup, checks = declared.checks } = sourceOf(engine, repository).settings;
    let opened = false;
    const open: Draft['open'] = ({ channel, requester }, { request, title, flow, place = run.place, records = [] }) => {
      checkBranchNames(heads, [place.branch]);
      const address = addressOf(sourceOf(engine, repository).settings);
      const { base: _base, fetched: _fetched, ...paths } = place;
      const origin: Origin = { ...paths, requester, repository, address, request, title, baseBranch, setup, checks };
      const state = { start, head: start.commit, merged: {}, resumedAt: 0 };
      opened = true;
      const insert = async (tx: Tx) => {
        await takeRoom(engine, tx);
        const settled = typeof flow === 'function' ? await flow(tx.db) : flow;
        await insertRun(tx, { id, channel, origin, state: { flow: settled, ...state } });
        tx.log(id, 'A run was opened', { kind: request.kind, repository, channel, by: requester.id });
        for (const { pack } of packs) await savePack(tx, id, pack);
        if (records.length > 0) await addRecords(tx, id, records);
      };
      return { ok: true, id, insert };
    };
    try {
      return await body({ files, crew, checks, open });
    } finally {
      if (!opened) drop();
    }
  };
  const { branch, records, base, fetched } = run.place;
  const origin = { repository, branch, records, baseBranch: base ?? fetched.defaultBranch, request: run.request };
  return withRepository(engine, { id, origin }, look, packStore);
}
