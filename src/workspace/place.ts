import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Where one workspace lives on disk. All paths but the records are absolute. */
export type Place = {
  dir: string;
  tmpDir: string;
  homeDir: string;
  /** The bot's notes on this workspace. Not visible in the sandbox. */
  stateDir: string;
  /** Download caches, one for each clone. Not visible in the sandbox. */
  cacheDir: string;
  /** Git folders that read-only git commands need. */
  readable: string[];
  /** Files, or folders ending in '/', that only the bot writes. */
  records: string[];
  /** Unique, and made of [a-z0-9_]. */
  id: string;
};

/** Restoring a commit keeps ignored files and HOME, so what an agent has touched is never trusted again. */
export function markUsed(place: Place): void {
  if (wasUsed(place)) return;
  mkdirSync(place.stateDir, { recursive: true });
  writeFileSync(join(place.stateDir, 'used'), '');
}

export function wasUsed(place: Place): boolean {
  return statSync(join(place.stateDir, 'used'), { throwIfNoEntry: false }) !== undefined;
}

/** Whether `path` is `folder` or lies under it. Both are absolute and normalised. */
export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder === '/' ? '/' : `${folder}/`);
}
