// Runs a repository's setup commands in a workspace.
import { mkdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { redact, scrub } from './environment/secrets.ts';
import { removeFolder, writeStateFile } from './fs/folders.ts';
import type { CommandResult, Folders } from './sandbox/sandbox.ts';
import type { RunOptions, Shell } from './shell.ts';

/** `secrets` are only for a new workspace on a starting commit: an install runs the tree's own scripts and settings. */
export type Setup = { commands: string[]; secrets?: Record<string, string> };

export type SetupFailure = { index: number; command: string; result: CommandResult };

/** `isLost`: the workspace grew too large and was removed, including any secrets in it. */
type SetupTarget = { shell: Shell; folders: Folders; stateDir: string; isLost(): boolean };

/** In order, in one session and within one timeout. Its processes end with it, and its secrets are overwritten. */
export async function runSetup(
  { shell, folders, stateDir, isLost }: SetupTarget,
  { commands, secrets = {} }: Setup,
  options: RunOptions,
): Promise<SetupFailure | undefined> {
  const values = Object.values(secrets);
  const mark = join(stateDir, 'setup-started');
  writeStateFile(mark, '');
  const startedMs = statSync(mark).mtimeMs;
  const deadline = performance.now() + options.timeoutMs;
  const env = { ...options.env, ...secrets };
  await shell.close();
  try {
    for (const [index, command] of commands.entries()) {
      const result = await shell.run(command, { ...options, env, timeoutMs: deadline - performance.now() });
      if (result.exitCode === 0) continue;
      // A host name arrives in lower case.
      const denials = result.denials.filter(({ host }) => !values.some((value) => host.includes(value.toLowerCase())));
      return { index, command, result: { ...result, output: redact(result.output, values), denials } };
    }
    return undefined;
  } finally {
    await shell.close();
    if (values.length > 0 && !isLost()) {
      await removeFolder(folders.tmp);
      mkdirSync(folders.tmp, { recursive: true });
      await scrub([folders.tree, folders.home], values, startedMs);
    }
  }
}
