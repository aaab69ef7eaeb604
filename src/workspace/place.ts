import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readNote, writeNote } from './folders.ts';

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
  if (!wasUsed(place)) writeNote(join(place.stateDir, 'used'), '');
}

export function wasUsed(place: Place): boolean {
  return existsSync(join(place.stateDir, 'used'));
}

/** This file exists once HOME has been given the shared downloads, which is the first thing that setup does. */
export function seededMark(place: Place): string {
  return join(place.stateDir, 'seeded');
}

export function isUntouched(place: Place): boolean {
  return !wasUsed(place) && !existsSync(seededMark(place));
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

export function noteSecretNames(place: Place, names: string[]): void {
  writeNote(join(place.stateDir, 'secret-names'), JSON.stringify(names));
}

/** Setup's secrets as empty variables: Yarn and pnpm reject an .npmrc that names one that is not set. */
export function blankSecrets(place: Place): Record<string, string> {
  const names: string[] = JSON.parse(readNote(join(place.stateDir, 'secret-names')) ?? '[]');
  return Object.fromEntries(names.map((name) => [name, '']));
}

/** Whether `path` is `folder` or lies under it. Both are absolute and normalised. */
export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder === '/' ? '/' : `${folder}/`);
}
