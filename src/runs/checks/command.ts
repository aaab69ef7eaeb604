// Setup commands and checks: nobody attends them, so the bot watches for what they may be waiting for.
import type PQueue from 'p-queue';
import { neededHosts, waitsForHost } from '../../agent/denied-hosts.ts';
import { failureExcerpt } from '../../agent/excerpt.ts';
import { postOnce } from '../../store/posts.ts';
import type { CheckResult } from '../../store/work.ts';
import { type CommandProgress, type CommandResult, describeEnd } from '../../workspace/sandbox/sandbox.ts';
import type { RunOptions } from '../../workspace/workspace.ts';
import { hostsGranted, missedHosts, runOptions } from '../checkpoints/network.ts';
import { hashOf } from '../hash.ts';
import type { Job } from '../job.ts';

const EXCERPT_CHARS = 6000;
/** Slots share out the processors, so a command that has used none for this long gives up its slot and runs on. */
const IDLE_MS = 5000;
const WATCH_BANNER =
  /\b(?:watching|waiting) for (?:any )?(?:file )?(?:changes|updates)|watch usage|press \S+ to (?:quit|exit|show (?:more|help))/i;
const WATCH_FLAG = /(?:^| )--watch(?:All)?(?:=true)?(?: |$)|(?:^|[ /])(?:nodemon|ptw)(?: |$)/;
const BANNER_CHARS = 500;

const isWatching = ({ output, commandLines }: CommandProgress) =>
  WATCH_BANNER.test(output().slice(-BANNER_CHARS)) || commandLines().some((line) => WATCH_FLAG.test(line));

/** `release` frees the slot early. */
export async function inSlot<T>(queue: PQueue, signal: AbortSignal, body: (release: () => void) => Promise<T>) {
  let work: Promise<T> | undefined;
  const start = () =>
    new Promise<void>((release) => {
      work = body(release);
      work.then(
        () => release(),
        () => release(),
      );
    });
  await queue.add(start, { signal }).catch((error: unknown) => work ?? Promise.reject(error));
  return work ?? Promise.reject(signal.reason);
}

export type Failure = { command: string; log: string; ms: number };

export type Supervision = {
  options: RunOptions;
  /** `again`: a host that it needed is allowed by now. Holds the job while a person has yet to decide on one. */
  judge(command: string, result: CommandResult): Promise<Failure | 'again' | undefined>;
};

export async function supervise(job: Job, commands: string[], onIdle: () => void): Promise<Supervision> {
  const { settings, sandbox } = job.engine;
  const options = await runOptions(job, settings.limits.checkSeconds * 1000);
  let watching = false;
  const shouldStop = (progress: CommandProgress) => {
    if (progress.idleMs >= IDLE_MS) {
      onIdle();
      watching = isWatching(progress);
    }
    return watching || waitsForHost('unattended', commands.join('\n'), progress, options.rejectedHosts);
  };
  const ending = ({ stoppedBy, exitCode }: CommandResult, missed: string[]) => {
    if (!stoppedBy) return `Exit code ${exitCode}.`;
    if (stoppedBy === 'timeout') return `Stopped after ${settings.limits.checkSeconds} s, the time limit.`;
    if (stoppedBy !== 'caller') return `Stopped: ${describeEnd(stoppedBy, sandbox.limits)}.`;
    if (watching) return 'Stopped: it is in watch mode, and would never end. It has to run once and exit.';
    return `Stopped: it kept waiting for ${missed.join(', ') || 'a host'}, which it may not reach.`;
  };
  return {
    options: { ...options, shouldStop },
    async judge(command, result) {
      if (result.exitCode === 0) return undefined;
      const missed = watching ? [] : missedHosts(neededHosts('unattended', command, result), options);
      if (await hostsGranted(job, missed, command)) return 'again';
      const log = settings.redact(`${result.output.trimEnd()}\n${ending(result, missed)}`.trimStart());
      return { command, log, ms: result.ms };
    },
  };
}

/** The whole log goes to the thread. */
export async function report(job: Job, { command, log, ms }: Failure): Promise<CheckResult> {
  const file = { kind: 'file' as const, name: 'output.log', title: `Failed: ${command}`, text: log };
  await job.write((tx) => postOnce(tx, job.run, `log:${hashOf(command, log)}`, file));
  return { command, passed: false, output: failureExcerpt(log, EXCERPT_CHARS), ms };
}
