import { readdirSync, readFileSync, realpathSync } from 'node:fs';
import { resolve } from 'node:path';

/**
 * Kills the git commands that a killed bot left running in its data folder, where they would race with this process.
 * The caller has locked the folder, and has started no git there yet.
 */
export function endOrphanedGit(dataDir: string): void {
  const marks = [resolve(dataDir), realpathSync(dataDir)].map((folder) => `\0GIT_DIR=${folder}/`);
  for (const pid of readdirSync('/proc').filter((name) => /^\d+$/.test(name))) {
    try {
      if (!/^git\b/.test(readFileSync(`/proc/${pid}/comm`, 'utf8'))) continue;
      const environment = `\0${readFileSync(`/proc/${pid}/environ`, 'utf8')}`;
      if (marks.some((mark) => environment.includes(mark))) process.kill(Number(pid), 'SIGKILL');
    } catch {
      // It has just ended, or is another user's.
    }
  }
}
