import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { pino } from 'pino';
import { onTestFinished, vi } from 'vitest';
import { openPostgres } from '../../src/store/postgres.ts';
import type { JobKind } from '../../src/store/queue.ts';
import { insertRun } from '../../src/store/runs.ts';
import { openSqlite } from '../../src/store/sqlite.ts';
import type { Store } from '../../src/store/store.ts';
import { runOf } from './rows.ts';

const log = pino({ enabled: false });

export function newFolder() {
  const dir = mkdtempSync(join(tmpdir(), 'team-store-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

/** A PostgreSQL URL or a SQLite file. The store is closed when the test ends. */
export async function open(address: string) {
  const store = await (address.startsWith('postgres:') ? openPostgres : openSqlite)(address, log);
  onTestFinished(store.close);
  return store;
}

export const until = (condition: () => unknown) => vi.waitFor(condition, { timeout: 40_000, interval: 10 });

export const send = (store: Store, kind: JobKind, key: string, delayMs?: number) =>
  store.transaction(async (tx) => tx.enqueue(kind, key, delayMs));

export const addRun = (store: Store, id: string, origin = {}) =>
  store.transaction((tx) => insertRun(tx, runOf(id, origin)));

/** A handler whose jobs run until the test releases them, or their signal aborts. */
export function heldJobs() {
  const started: string[] = [];
  const running = new Set<{ key: string; release(): void }>();
  const jobs = {
    started,
    running,
    mostAtOnce: 0,
    aborted: [] as string[],
    release(key?: string) {
      for (const job of running) if (key === undefined || job.key === key) job.release();
    },
    handler: (key: string, signal: AbortSignal) =>
      new Promise<void>((resolve) => {
        const job = { key, release: () => running.delete(job) && resolve() };
        started.push(key);
        jobs.mostAtOnce = Math.max(jobs.mostAtOnce, running.add(job).size);
        signal.addEventListener('abort', () => {
          if (running.has(job)) jobs.aborted.push(key);
          job.release();
        });
      }),
  };
  return jobs;
}

/** Runs worker.js as a process. It is killed when the test ends. */
export function spawnWorker(...args: string[]) {
  const child = spawn(process.execPath, ['--import=tsx', join(import.meta.dirname, 'worker.js'), ...args]);
  const exited = once(child, 'close');
  const lines: string[] = [];
  for (const input of [child.stdout, child.stderr]) createInterface({ input }).on('line', (line) => lines.push(line));
  const kill = async () => {
    child.kill('SIGKILL');
    await exited;
  };
  onTestFinished(kill);
  return { lines, exited, kill, signal: (name: NodeJS.Signals) => child.kill(name) };
}
