import { execFile } from 'node:child_process';
import { existsSync, realpathSync } from 'node:fs';
import { mkdir, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { exclusive } from '../exclusive.ts';
import { readNote, removeFolder } from '../folders.ts';
import type { Place } from '../place.ts';
import { SANDBOX_HOME } from '../sandbox/mounts.ts';

/** Where package managers keep downloads, under HOME. */
const CACHES = [
  '.bun/install/cache',
  '.cache',
  '.cargo/git',
  '.cargo/registry',
  '.gradle/caches',
  '.gradle/wrapper',
  '.local/share/pnpm',
  '.m2/repository',
  '.npm/_cacache',
  '.yarn/berry/cache',
  'go/pkg/mod',
];

const PNPM_STORE = `${SANDBOX_HOME}/.local/share/pnpm/store`;

/** Copies, never links: whatever the workspace then does to its downloads stays its own. HOME must be empty. */
export async function takeDownloads(place: Place, signal: AbortSignal): Promise<void> {
  await exclusive(place.cacheDir, () => copyCaches(join(place.cacheDir, 'downloads'), place.homeDir, signal));
  // pnpm cannot link from HOME into the tree, and unless told otherwise would keep its store in the tree.
  const settings = join(place.homeDir, '.config/pnpm');
  await mkdir(settings, { recursive: true });
  await writeFile(join(settings, 'rc'), `store-dir=${PNPM_STORE}\n`);
  await writeFile(join(settings, 'config.yaml'), `storeDir: ${PNPM_STORE}\n`);
}

/** A half-made copy is never taken. Only for a HOME in which nothing but trusted setup has run. */
export async function shareDownloads(place: Place, fingerprint: string): Promise<void> {
  const current = join(place.cacheDir, 'downloads');
  const [next, old, label] = [`${current}.next`, `${current}.old`, join(current, 'fingerprint')];
  await exclusive(place.cacheDir, async () => {
    if (readNote(label) === fingerprint) return;
    for (const folder of [next, old]) await removeFolder(folder);
    await mkdir(next, { recursive: true });
    await copyCaches(place.homeDir, next);
    await writeFile(join(next, 'fingerprint'), fingerprint);
    if (existsSync(current)) await rename(current, old);
    await rename(next, current);
    await removeFolder(old);
  });
}

async function copyCaches(from: string, to: string, signal?: AbortSignal): Promise<void> {
  if (!existsSync(from)) return;
  const root = realpathSync(from);
  // A link on the way would be followed on the machine, outside the sandbox.
  const isFolderOfItsOwn = (path: string) => existsSync(path) && realpathSync(path) === path;
  const caches = CACHES.filter((cache) => isFolderOfItsOwn(join(root, cache)));
  if (caches.length === 0) return;
  await promisify(execFile)('cp', ['--archive', '--reflink=auto', '--parents', ...caches, to], { cwd: root, signal });
}
