import { countDeadlocks, startPostgres } from './postgres.ts';

/** With TEST_DATABASE=postgres, one server lasts for the whole test run, and every rig gets a database on it. */
export default async function setup() {
  const { TEST_DATABASE: wanted = 'sqlite' } = process.env;
  if (wanted === 'sqlite') return undefined;
  if (wanted !== 'postgres') throw new Error(`TEST_DATABASE is "${wanted}". Set it to sqlite or postgres.`);
  const postgres = await startPostgres();
  process.env.TEST_POSTGRES_URL = postgres.url;
  return async () => {
    const deadlocks = await countDeadlocks(postgres.url).finally(postgres.stop);
    if (deadlocks === 0) return;
    console.error(`PostgreSQL had to break ${deadlocks} deadlocks`);
    process.exitCode = 1;
  };
}
