// What people have chosen in Slack for longer than one run.
import type { Db } from './schema.ts';
import type { Tx } from './store.ts';

export async function channelRepository(db: Db, channel: string): Promise<string | undefined> {
  const query = db.selectFrom('channel_repositories').select('repository').where('channel', '=', channel);
  return (await query.executeTakeFirst())?.repository;
}

export async function setChannelRepository(tx: Tx, channel: string, repository: string): Promise<void> {
  await tx.db
    .insertInto('channel_repositories')
    .values({ channel, repository })
    .onConflict((conflict) => conflict.column('channel').doUpdateSet({ repository }))
    .execute();
}

export async function alwaysAllowedHosts(db: Db, repository: string): Promise<string[]> {
  const rows = await db.selectFrom('allowed_hosts').select('host').where('repository', '=', repository).execute();
  return rows.map((row) => row.host);
}

export async function allowHostsAlways(tx: Tx, repository: string, hosts: string[], by: string): Promise<void> {
  await tx.db
    .insertInto('allowed_hosts')
    .values(hosts.map((host) => ({ repository, host, allowed_by: by })))
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}
