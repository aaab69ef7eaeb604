import { pino } from 'pino';
import { countDeadlocks, startPostgres } from './postgres.ts';

/** With TEST_DATABASE=postgres, one server lasts for the whole test run, and every rig gets a database on it. */
export default async function setup() {
  const { TEST_DATABASE: wanted = 'sqlite' } = process.env;
  if (wanted === 'sqlite') return undefined;
  if (wanted !== 'postgres') throw new Error(`TEST_DATABASE is "${wanted}". Set it to sqlite or postgres.`);
  const postgres = await startPostgres();
  // Every new database is a copy of this one, which spares each bot the creation of its tables and queues.
  const { openPostgres } = await import('../../src/store/postgres.ts');
  await (await openPostgres(new URL('template1', postgres.url).href, pino({ enabled: false }))).close();
  process.env.TEST_POSTGRES_URL = postgres.url;
  return async () => {
    const deadlocks = await countDeadlocks(postgres.url).finally(postgres.stop);
    if (deadlocks === 0) return;
    console.error(`PostgreSQL had to break ${deadlocks} deadlocks`);
    process.exitCode = 1;
  };
}
