import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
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
  refuseWhileSecretsAreOut(place);
  if (wasUsed(place)) return;
  mkdirSync(place.stateDir, { recursive: true });
  writeFileSync(join(place.stateDir, 'used'), '');
}

export function wasUsed(place: Place): boolean {
  return existsSync(join(place.stateDir, 'used'));
}

/** This file exists while setup's secrets may be on disk. Its time is when they were handed out. */
export function secretsMark(place: Place): string {
  return join(place.stateDir, 'secrets-out');
}

export function refuseWhileSecretsAreOut(place: Place): void {
  if (existsSync(secretsMark(place))) {
    throw new Error('Setup has to run again before this workspace is used: it may have left secrets on disk.');
  }
}

/** Whether `path` is `folder` or lies under it. Both are absolute and normalised. */
export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder === '/' ? '/' : `${folder}/`);
}
