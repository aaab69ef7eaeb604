import { existsSync } from 'node:fs';
import { mkdir, rm, stat, writeFile } from 'node:fs/promises';
import { removeFolder } from '../folders.ts';
import { isUntouched, noteSecretNames, type Place, secretsMark, seededMark, wasUsed } from '../place.ts';
import { type CommandResult, type RunOptions, runSandboxed, runTrusted } from '../sandbox/sandbox.ts';
import { shareDownloads, takeDownloads } from './download-cache.ts';
import { MIN_SECRET_LENGTH, redact, scrub } from './secrets.ts';

export type Setup = {
  commands: string[];
  fingerprint: string;
  /** The tree holds no agent's work. */
  trusted: boolean;
  secrets: Record<string, string>;
};

export type SetupResult = { ok: true } | { ok: false; command: string; result: CommandResult };

/**
 * Runs the commands in order, within one timeout. An install runs the tree's own scripts and settings, so setup gets
 * the secrets, and feeds the shared cache, only when it is trusted and no agent has used this workspace.
 * Any other setup has the downloads that trusted ones made.
 */
export async function runSetup(place: Place, setup: Setup, options: RunOptions): Promise<SetupResult> {
  // The last setup may have been cut short by a crash.
  await removeSecrets(place, setup);
  const [first] = setup.commands;
  if (first === undefined) return { ok: true };
  const short = Object.entries(setup.secrets).find(([, value]) => value.trim().length < MIN_SECRET_LENGTH);
  if (short) {
    const output = `${short[0]} in setup_env has fewer than ${MIN_SECRET_LENGTH} characters, too few to be kept secret. If it is no secret, move it to env.`;
    return { ok: false, command: first, result: { exitCode: 126, output, timedOut: false, deniedHosts: [], ms: 0 } };
  }

  noteSecretNames(place, Object.keys(setup.secrets));
  // Copying into a HOME that an agent has used would follow its links.
  if (isUntouched(place)) {
    await empty(place.homeDir);
    await takeDownloads(place, options.signal);
    await writeFile(seededMark(place), '');
  }
  const trusted = setup.trusted && !wasUsed(place);
  if (trusted && Object.keys(setup.secrets).length > 0) await writeFile(secretsMark(place), '');

  const outcome = await runCommands(place, { ...setup, trusted }, options).finally(() => removeSecrets(place, setup));
  if (outcome.ok && trusted) await shareDownloads(place, setup.fingerprint);
  return outcome;
}

async function runCommands(place: Place, setup: Setup, options: RunOptions): Promise<SetupResult> {
  const deadline = performance.now() + options.timeoutMs;
  const [run, secrets] = setup.trusted ? [runTrusted, setup.secrets] : [runSandboxed, {}];
  const env = { ...options.env, ...secrets };
  for (const command of setup.commands) {
    const result = await run(place, command, { ...options, env, timeoutMs: deadline - performance.now() });
    if (result.exitCode === 0) continue;
    const values = Object.values(setup.secrets);
    const output = redact(result.output, values) + withheldNote(setup);
    // A host name arrives in lower case.
    const leaks = (host: string) => values.some((value) => host.includes(value.toLowerCase()));
    const deniedHosts = result.deniedHosts.filter((host) => !leaks(host));
    return { ok: false, command, result: { ...result, output, deniedHosts } };
  }
  return { ok: true };
}

function withheldNote(setup: Setup): string {
  const names = Object.keys(setup.secrets);
  if (setup.trusted || names.length === 0) return '';
  return `\nSetup ran without ${names.join(', ')}, because this workspace holds an agent's work. A private package that the repository did not use before has to be added by a person.\n`;
}

async function removeSecrets(place: Place, setup: Setup): Promise<void> {
  if (!existsSync(secretsMark(place))) return;
  const { mtimeMs } = await stat(secretsMark(place));
  await empty(place.tmpDir);
  await scrub([place.dir, place.homeDir].filter(existsSync), Object.values(setup.secrets), mtimeMs);
  await rm(secretsMark(place));
}

async function empty(folder: string): Promise<void> {
  await removeFolder(folder);
  await mkdir(folder, { recursive: true });
}
