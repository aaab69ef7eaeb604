// Clearing on a schedule. A run's folder is a cache of the database, so removing one costs only time.
import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { forgetInboxKeys, forgetOneRun } from '../../store/expiry.ts';
import { countFirstCards, lastMoves } from '../../store/resting.ts';
import type { Run } from '../../store/runs.ts';
import type { Engine } from '../engine.ts';
import { collectIdleGarbage } from './garbage.ts';
import { removeRunFolder, runsFolder } from './run-folder.ts';

const HOUR_MS = 60 * 60_000;
const EVERY_MS = 10 * 60_000;
const FIRST_CARD_MS = HOUR_MS;
const WAITING_MS = 24 * HOUR_MS;
/** For each agent slot, this many waiting runs keep their workspaces. */
const FOLDERS_A_SLOT = 4;
const IDS_A_QUERY = 1000;

/** Whether a first card gets its checkout while it waits: only as many do as could start at once. */
export async function mayPrepare({ store, settings }: Engine, run: Run): Promise<boolean> {
  const { agents } = settings.limits;
  return (await countFirstCards(store.db, Date.now() - FIRST_CARD_MS, run.createdAt, agents)) < agents;
}

async function clearFolders(engine: Engine, signal: AbortSignal): Promise<void> {
  const names = existsSync(runsFolder(engine)) ? await readdir(runsFolder(engine)) : [];
  const runs = [];
  for (let i = 0; i < names.length; i += IDS_A_QUERY) {
    runs.push(...(await lastMoves(engine.store.db, names.slice(i, i + IDS_A_QUERY))));
  }
  const recent = runs
    .filter(({ status, at, begun }) => status === 'live' && Date.now() - at < (begun ? WAITING_MS : FIRST_CARD_MS))
    .sort((a, b) => b.at - a.at);
  const working = recent.filter(({ begun }) => begun).slice(0, FOLDERS_A_SLOT * engine.settings.limits.agents);
  const kept = new Set([...working, ...recent.filter(({ begun }) => !begun)].map(({ id }) => id));
  for (const name of names) if (!kept.has(name) && !signal.aborted) await removeRunFolder(engine, name);
}

/** Clears now, and then every ten minutes. The result stops it. */
export function startCleanUp(engine: Engine): () => Promise<void> {
  const { store, log } = engine;
  const stopping = new AbortController();
  async function clear() {
    // Folders go first: on a full disk that makes the room that the database needs.
    await clearFolders(engine, stopping.signal);
    await forgetInboxKeys(store.db);
    // SQLite never yields by itself, and acks must not wait for a backlog.
    while (!stopping.signal.aborted && (await forgetOneRun(store))) await new Promise(setImmediate);
  }
  let clearing = Promise.resolve();
  const next = () => {
    clearing = clearing.then(clear).catch((err: unknown) => log.warn({ err }, 'Clearing up failed'));
  };
  const timer = setInterval(next, EVERY_MS).unref();
  next();
  clearing = clearing.then(() => collectIdleGarbage(engine, stopping.signal));
  return () => {
    stopping.abort();
    clearInterval(timer);
    return clearing;
  };
}
