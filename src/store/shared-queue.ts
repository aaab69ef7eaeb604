import { setMaxListeners } from 'node:events';
import { type Job as Claim, fromKysely, type JobInsert, PgBoss } from 'pg-boss';
import type { Logger } from 'pino';
import { describeJob, type Handler, JOB_KINDS, type Job, type JobKind, type Queue, RETRY_MS } from './queue.ts';

const POLL_SECONDS = 1;
const MAX_INTEGER = 2 ** 31 - 1;

const QUEUE_OPTIONS = {
  policy: 'singleton',
  notify: true,
  heartbeatSeconds: 10,
  expireInSeconds: 14 * 86_400,
  // These are for a job whose process died. One that throws is sent again, with a delay.
  retryLimit: MAX_INTEGER,
  retryDelay: 0,
};

// Repeats are merged when a job starts, not when they are sent: a queued twin that stood in for a new job could run
// before the sender had committed. Of the delayed ones the earliest stays.
const MERGE_TWINS = `
  with twins as (
    select id, start_after from pgboss.job where name = $1 and singleton_key = $2 and state < 'active'
  )
  delete from pgboss.job
  where name = $1 and state < 'active' and id in (select id from twins)
    and id is distinct from (select id from twins where start_after > now() order by start_after limit 1)
    and exists (select from pgboss.job where name = $1 and id = $3 and retry_count = $4 and state = 'active')`;

function toInsert({ kind, key, delayMs = 0, turn = 0 }: Job): JobInsert {
  return {
    data: { key },
    singletonKey: key,
    priority: -turn,
    group: { id: kind },
    startAfter: `${Math.ceil(delayMs)} milliseconds`,
  };
}

/** The queue of every process on one PostgreSQL database. Nothing is read or written before `start`. */
export function sharedQueue(url: string, log: Logger): Queue & { start(): Promise<void> } {
  const boss = new PgBoss({
    connectionString: url,
    application_name: 'team-dispatch queue',
    max: 5,
    useListenNotify: true,
    superviseIntervalSeconds: 1,
    monitorIntervalSeconds: 1,
    schedule: false,
    registerInstance: false,
    openTelemetry: { enabled: false },
  });
  boss.on('error', ({ message }) => log.warn({ reason: message }, 'The queue could not reach the database'));
  boss.on('warning', ({ message }) => log.warn(message));

  /** For each kind, the one worker that waits for a job. */
  const waiting = new Map<JobKind, string>();
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);

  function wake(kind: JobKind) {
    const worker = waiting.get(kind);
    if (worker) boss.notifyWorker(worker);
  }

  // A worker takes one job and hires its successor. A standing pool would send a query for each idle slot at each job.
  async function hire(kind: JobKind, concurrency: number, handler: Handler): Promise<void> {
    if (stopping.signal.aborted) return;
    const options = {
      groupConcurrency: Math.min(concurrency, MAX_INTEGER),
      heartbeatRefreshSeconds: 2,
      pollingIntervalSeconds: POLL_SECONDS,
      notifyPollingIntervalSeconds: POLL_SECONDS,
    };
    const id: string = await boss.work<{ key: string }>(kind, options, async (claims) => {
      await boss.offWork(kind, { id, wait: false });
      await hire(kind, concurrency, handler);
      for (const claim of claims) await run(kind, claim, handler);
      wake(kind);
    });
    waiting.set(kind, id);
  }

  /** When this throws, pg-boss hands the job out again at once. */
  async function run(kind: JobKind, claim: Claim<{ key: string }>, handler: Handler) {
    const { key } = claim.data;
    await boss.getDb().executeSql(MERGE_TWINS, [kind, key, claim.id, claim.retryCount]);
    const controller = new AbortController();
    const abort = () => controller.abort();
    const sources = [stopping.signal, claim.signal];
    for (const source of sources) source.throwIfAborted();
    for (const source of sources) source.addEventListener('abort', abort);
    try {
      await handler(key, controller.signal);
    } catch (err) {
      controller.signal.throwIfAborted();
      log.error({ err, ...describeJob({ kind, key }) }, 'A job failed and will be tried again');
      await boss.insert(kind, [toInsert({ kind, key, delayMs: RETRY_MS })]);
    } finally {
      for (const source of sources) source.removeEventListener('abort', abort);
      // A handler that outlived its claim may have shut out its replacement, or drawn over what that one drew.
      if (claim.signal.aborted && !stopping.signal.aborted) await boss.insert(kind, [toInsert({ kind, key })]);
    }
    // A handler that was told to stop may return with its work unfinished.
    controller.signal.throwIfAborted();
    await boss.deleteJob(kind, claim);
  }

  return {
    async start() {
      await boss.start();
      for (const kind of JOB_KINDS) await boss.createQueue(kind, QUEUE_OPTIONS);
    },
    async send(jobs, db) {
      const distinct = [...new Map(jobs.map((job) => [JSON.stringify(job), job])).values()];
      for (const kind of new Set(distinct.map((job) => job.kind))) {
        await boss.insert(kind, distinct.filter((job) => job.kind === kind).map(toInsert), { db: fromKysely(db) });
      }
      return () => {
        // Nobody is notified of a delayed job, and a poll is too coarse for a short delay.
        for (const { kind, delayMs } of distinct) {
          if (delayMs && delayMs <= RETRY_MS) setTimeout(wake, delayMs + 1, kind).unref();
        }
      };
    },
    work: hire,
    async stop() {
      stopping.abort();
      await boss.stop();
    },
  };
}
