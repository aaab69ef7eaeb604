import { createHash } from 'node:crypto';
import { foldersOf } from './commits.ts';
import type { Git } from './git.ts';
import { listTree } from './reader.ts';
import { isAmong } from './start.ts';

/** Names a commit's code: equal for two commits exactly when they differ only in records. It opens just their folders. */
export async function codeTreeOf(git: Git, commit: string, records: string[]): Promise<string> {
  const folders = new Set(records.flatMap((record) => foldersOf(record.replace(/\/$/, ''))));
  const entries = await listTree(git, commit, [], ['.', ...[...folders].map((folder) => `${folder}/`)]);
  const code = entries.filter(({ path }) => !isAmong(path, records));
  return createHash('sha1').update(JSON.stringify(code)).digest('hex');
}
