// Which of the hosts that the sandbox denied are worth asking a person about. Many are only telemetry.
import type { CommandProgress, CommandResult, HostDenial } from '../workspace/sandbox/sandbox.ts';

/** A command that can do without a host usually ends, or moves on, by then. */
const GRACE_MS = 3000;
/** This many refusals of a rejected host mean that a command will not give up by itself. */
const FUTILE_ATTEMPTS = 25;

const TELEMETRY_HOSTS = [
  /(^|\.)(google|gvt[12]|gstatic|google-analytics|googletagmanager)\.com$/,
  /^(?!storage\.)[\w-]+\.googleapis\.com$/,
  /(^|\.)(mozilla\.(com|net|org)|firefox\.com|scarf\.sh|sentry\.io|segment\.(com|io))$/,
  /(^|[.-])(telemetry|analytics)[.-]/,
];
const INSTALLS =
  /\b(?:npm|pnpm|yarn|bun|pip3?|uv|poetry|cargo|go|bundle|gem|composer)\b[^\n|;&]* (?:install|i|ci|add|fetch|get|sync|update|lock|dlx|download|tidy)\b/;

const isTelemetry = ({ host }: HostDenial) => TELEMETRY_HOSTS.some((pattern) => pattern.test(host));

function names(text: string, { host }: HostDenial): boolean {
  return new RegExp(`(?<![\\w.-])${host.replace(/[.[\]]/g, '\\$&')}(?![\\w-]|\\.\\w)`, 'i').test(text);
}

/** An `agent` can be told of a host and ask for it. Setup and checks are `unattended`. */
type CommandMode = 'agent' | 'unattended';

type Seen = { command: string; output: string; denials: HostDenial[]; state: 'running' | 'passed' | 'failed' };

function needed(mode: CommandMode, { command, output, denials, state }: Seen): HostDenial[] {
  if (mode === 'unattended' && state === 'passed') return [];
  return denials.filter((denial) => {
    if (names(command, denial)) return true;
    // A page that tries a font or a tracker, in tests that go on, needs neither.
    if (denial.byBrowser && (state === 'running' || isTelemetry(denial))) return false;
    if (names(output, denial)) return true;
    if (isTelemetry(denial) && (state !== 'failed' || mode === 'agent')) return false;
    return mode === 'unattended' || (state !== 'passed' && INSTALLS.test(command));
  });
}

export function neededHosts(mode: CommandMode, command: string, result: CommandResult): string[] {
  const state = result.exitCode === 0 ? 'passed' : 'failed';
  return needed(mode, { ...result, command, state }).map(({ host }) => host);
}

/** Whether a running command should be stopped over a host, as package managers retry one for minutes. */
export function waitsForHost(
  mode: CommandMode,
  command: string,
  progress: CommandProgress,
  rejected: string[],
): boolean {
  const denials = progress.denials.filter(({ host, at, attempts }) =>
    rejected.includes(host) ? attempts >= FUTILE_ATTEMPTS : Date.now() - at >= GRACE_MS,
  );
  return (
    denials.length > 0 && needed(mode, { command, output: progress.output(), denials, state: 'running' }).length > 0
  );
}

/** The denied hosts that are worth reporting to an agent. */
export const notableHosts = (denials: HostDenial[]) =>
  denials.filter((denial) => !(denial.byBrowser && isTelemetry(denial))).map(({ host }) => host);
