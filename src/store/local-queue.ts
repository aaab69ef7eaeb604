import { setMaxListeners } from 'node:events';
import PQueue from 'p-queue';
import type { Logger } from 'pino';
import { describeJob, type Handler, type Job, type JobKind, type Queue, RETRY_MS } from './queue.ts';

/** The queue of a single process. It keeps nothing: the rows refill it at start. */
export function localQueue(log: Logger): Queue {
  const workers = new Map<JobKind, { queue: PQueue; handler: Handler }>();
  const active = new Map<string, 'queued' | 'running' | { again: Job }>();
  const timers = new Map<string, { at: number; timer: NodeJS.Timeout }>();
  const early: Job[] = [];
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);

  function later(id: string, job: Job, delayMs: number) {
    const at = Date.now() + delayMs;
    const earlier = timers.get(id);
    if (earlier && earlier.at <= at) return;
    clearTimeout(earlier?.timer);
    const timer = setTimeout(() => {
      timers.delete(id);
      add({ kind: job.kind, key: job.key });
    }, delayMs);
    timers.set(id, { at, timer: timer.unref() });
  }

  function add(job: Job): void {
    const id = `${job.kind}:${job.key}`;
    const worker = workers.get(job.kind);
    if (stopping.signal.aborted) return;
    if (!worker) early.push(job);
    else if (job.delayMs) later(id, job, job.delayMs);
    else if (active.get(id) === 'running') active.set(id, { again: job });
    else if (!active.has(id)) {
      active.set(id, 'queued');
      void worker.queue.add(() => run(id, job, worker.handler), { priority: -(job.turn ?? 0) });
    }
  }

  async function run(id: string, job: Job, handler: Handler) {
    active.set(id, 'running');
    try {
      await handler(job.key, stopping.signal);
    } catch (err) {
      if (!stopping.signal.aborted) log.error({ err, ...describeJob(job) }, 'A job failed and will be tried again');
      later(id, job, RETRY_MS);
    }
    const state = active.get(id);
    active.delete(id);
    if (typeof state === 'object') add(state.again);
  }

  return {
    send: async (jobs) => () => jobs.forEach(add),
    async work(kind, concurrency, handler) {
      workers.set(kind, { queue: new PQueue({ concurrency }), handler });
      early.splice(0).forEach(add);
    },
    async stop() {
      stopping.abort();
      for (const { queue } of workers.values()) queue.clear();
      await Promise.all([...workers.values()].map(({ queue }) => queue.onIdle()));
    },
  };
}
