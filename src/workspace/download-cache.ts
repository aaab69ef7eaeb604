import { execFile } from 'node:child_process';
import { existsSync, realpathSync } from 'node:fs';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import PQueue from 'p-queue';
import type { Place } from './place.ts';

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

/** Keeps a cache from being replaced while it is copied. */
const queues = new Map<string, PQueue>();

/** Copies, never links: whatever the workspace then does to its downloads stays its own. HOME must be empty. */
export async function takeDownloads(place: Place): Promise<void> {
  await inTurn(place, () => copyCaches(join(place.cacheDir, 'downloads'), place.homeDir));
}

/** Replaces the shared cache in one step. Only for a HOME in which nothing but trusted setup has run. */
export async function shareDownloads(place: Place, fingerprint: string): Promise<void> {
  const [current, next] = [join(place.cacheDir, 'downloads'), join(place.cacheDir, 'downloads.next')];
  await inTurn(place, async () => {
    const known = existsSync(join(current, 'fingerprints'))
      ? await readFile(join(current, 'fingerprints'), 'utf8')
      : '';
    if (known.split('\n').includes(fingerprint)) return;
    const old = join(place.cacheDir, 'downloads.old');
    for (const folder of [next, old]) await rm(folder, { recursive: true, force: true });
    await mkdir(next, { recursive: true });
    await copyCaches(place.homeDir, next);
    await writeFile(join(next, 'fingerprints'), fingerprint);
    if (existsSync(current)) await rename(current, old);
    await rename(next, current);
    await rm(old, { recursive: true, force: true });
  });
}

async function copyCaches(from: string, to: string): Promise<void> {
  if (!existsSync(from)) return;
  const root = realpathSync(from);
  // A link on the way would be followed on the machine, outside the sandbox.
  const isFolderOfItsOwn = (path: string) => existsSync(path) && realpathSync(path) === path;
  const caches = CACHES.filter((cache) => isFolderOfItsOwn(join(root, cache)));
  if (caches.length === 0) return;
  await promisify(execFile)('cp', ['--archive', '--reflink=auto', '--parents', ...caches, to], { cwd: root });
}

function inTurn(place: Place, action: () => Promise<void>): Promise<void> {
  const queue = queues.get(place.cacheDir) ?? new PQueue({ concurrency: 1 });
  queues.set(place.cacheDir, queue);
  return queue.add(action);
}
