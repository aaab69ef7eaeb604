import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { makeGitFolder } from '../../src/workspace/fs/folders.ts';
import { gitIn } from '../../src/workspace/git/git.ts';

function emptyRepository() {
  const gitDir = mkdtempSync(join(tmpdir(), 'git-process-'));
  onTestFinished(() => rmSync(gitDir, { recursive: true, force: true }));
  makeGitFolder(gitDir);
  return gitIn({ gitDir });
}

test('a local command that stays silent is stopped', async () => {
  const git = emptyRepository();
  execFileSync('mkfifo', [join(git.dir, 'pipe')]);
  await expect(git(['hash-object', 'pipe'], { stallMs: 200 })).rejects.toThrow('it stopped responding');
});

test("a command that exits without reading its input fails with git's own message", async () => {
  const input = Buffer.alloc(4 * 1024 * 1024);
  await expect(emptyRepository()(['hash-object', 'absent'], { input })).rejects.toThrow("could not open 'absent'");
});

test.each([false, true])('a missing folder is not reported as a missing git (asOperator: %s)', async (asOperator) => {
  const git = gitIn({ gitDir: join(emptyRepository().dir, 'absent') });
  await expect(git(['version'], { asOperator })).rejects.toThrow('does not exist');
});

test.each([false, true])('a missing git is named (asOperator: %s)', async (asOperator) => {
  const git = emptyRepository();
  await expect(git(['version'], { asOperator, env: { PATH: git.dir } })).rejects.toThrow('git is not installed');
});
