import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { getApplySeccompBinaryPath } from '@anthropic-ai/sandbox-runtime/dist/sandbox/generate-seccomp-filter.js';
import { blankSecrets, markUsed, type Place } from '../place.ts';
import { launch, type Programs, SANDBOX_RUN, SANDBOX_SECCOMP } from './bubblewrap.ts';
import { JAVA_PROXY, openGateway, PROXY_ENV, PROXY_PORT } from './gateway.ts';
import { machineView, mountArguments, SANDBOX_HOME, type View, withoutSockets } from './mounts.ts';
import { findToolchains } from './toolchains.ts';

export type RunOptions = {
  timeoutMs: number;
  signal: AbortSignal;
  /** `example.com`, `*.example.com` or `example.com:443`. None of them opens this machine. */
  hosts: string[];
  /** Loopback services forwarded in. */
  ports: number[];
  /** Does without the filter that blocks them. The machine's own are masked, as far as they are known at the start. */
  unixSockets?: boolean;
  env: Record<string, string>;
};

export type CommandResult = {
  exitCode: number | null;
  /** Standard output and error in order; past 4 MiB, the start and the end. */
  output: string;
  timedOut: boolean;
  deniedHosts: string[];
  ms: number;
};

type Sandbox = {
  programs: Programs;
  seccomp: string;
  view: View;
  env: Record<string, string>;
  ownPorts: number[];
  running: Map<AbortController, Promise<unknown>>;
};

const MAX_TIMER_MS = 2 ** 31 - 1;

/** Java takes its home from the system's accounts, and not from HOME. */
const JAVA_OPTIONS = `-Duser.home=${SANDBOX_HOME} ${JAVA_PROXY}`;

const DEFAULT_ENV = {
  HOME: SANDBOX_HOME,
  LANG: 'C.UTF-8',
  TERM: 'dumb',
  // Test runners that would otherwise watch, or ask, run once.
  CI: 'true',
  GIT_OPTIONAL_LOCKS: '0',
  GIT_TERMINAL_PROMPT: '0',
  // Read-only module folders could not be removed with the workspace.
  GOFLAGS: '-modcacherw',
  GRADLE_OPTS: JAVA_OPTIONS,
  MAVEN_OPTS: JAVA_OPTIONS,
  // These would ask a host that nobody has approved, and be taken for the cause of a failure.
  npm_config_audit: 'false',
  npm_config_update_notifier: 'false',
  PIP_DISABLE_PIP_VERSION_CHECK: '1',
};

/** The latest one that has not been stopped serves every command. */
const started: Sandbox[] = [];

/** Proves that the sandbox works by running a command in it. `stop` ends the commands that are still running. */
export async function startSandbox(options: {
  hidden: string[];
  ownPorts: number[];
}): Promise<{ stop(): Promise<void> }> {
  const seccomp = process.platform === 'linux' ? getApplySeccompBinaryPath() : null;
  if (!seccomp) {
    throw new Error(
      'The sandbox needs Linux on x64 or arm64. Run team-dispatch in its container, WSL 2 or a Linux VM.',
    );
  }
  const { env, paths, credentials } = findToolchains();
  const programs = { bwrap: which('bwrap'), socat: which('socat'), bash: which('bash'), cat: which('cat') };
  const view = machineView([...paths, ...Object.values(programs)], [...options.hidden, ...credentials]);
  const sandbox: Sandbox = { programs, seccomp, view, env, ownPorts: options.ownPorts, running: new Map() };
  await prove(sandbox);
  started.push(sandbox);
  return {
    async stop() {
      if (started.includes(sandbox)) started.splice(started.indexOf(sandbox), 1);
      for (const command of sandbox.running.keys()) command.abort(new Error('The sandbox was stopped.'));
      await Promise.allSettled(sandbox.running.values());
    },
  };
}

/** Runs a bash command in the workspace. An abort rejects, once every process of the command is gone. */
export async function runSandboxed(place: Place, command: string, options: RunOptions): Promise<CommandResult> {
  markUsed(place);
  return runTrusted(place, command, options);
}

/** The same sandbox, for a command in which no agent has had a say: the workspace stays trusted. */
export async function runTrusted(place: Place, command: string, options: RunOptions): Promise<CommandResult> {
  return run(current(), place, command, options);
}

/** The start of a command line for a program of the bot's own, which then sees only `folders`, and writes nothing. */
export function readingOnly(program: string, folders: string[], cwd: string): [file: string, args: string[]] {
  const shown = [program, '/lib', '/lib64', ...folders].flatMap((path) => ['--ro-bind-try', path, path]);
  const apart = ['--unshare-all', '--unshare-user', '--die-with-parent', '--cap-drop', 'ALL'];
  return [current().programs.bwrap, [...apart, ...shown, '--chdir', cwd, program]];
}

function current(): Sandbox {
  const sandbox = started.at(-1);
  if (!sandbox) throw new Error('The sandbox is not running, and no command runs without it.');
  return sandbox;
}

async function run(sandbox: Sandbox, place: Place, command: string, options: RunOptions): Promise<CommandResult> {
  options.signal.throwIfAborted();
  const refusal = portProblem(options.ports, sandbox.ownPorts);
  if (refusal) return { exitCode: 126, output: refusal, timedOut: false, deniedHosts: [], ms: 0 };

  const startedAt = performance.now();
  const stop = new AbortController();
  const timeout = Symbol();
  const timer = setTimeout(() => stop.abort(timeout), Math.max(1, Math.min(options.timeoutMs, MAX_TIMER_MS)));
  const abort = () => stop.abort(options.signal.reason);
  options.signal.addEventListener('abort', abort);
  try {
    const running = execute(sandbox, place, command, { ...options, signal: stop.signal });
    sandbox.running.set(stop, running);
    const result = await running;
    options.signal.throwIfAborted();
    if (stop.signal.reason !== timeout) stop.signal.throwIfAborted();
    return { ...result, timedOut: stop.signal.aborted, ms: Math.round(performance.now() - startedAt) };
  } finally {
    clearTimeout(timer);
    options.signal.removeEventListener('abort', abort);
    sandbox.running.delete(stop);
  }
}

async function execute(sandbox: Sandbox, place: Place, command: string, options: RunOptions) {
  for (const folder of [place.tmpDir, place.homeDir, place.stateDir]) mkdirSync(folder, { recursive: true });
  const folder = mkdtempSync(join(place.stateDir, 'command-'));
  try {
    // A file, since one argument holds no more than 128 KiB.
    writeFileSync(join(folder, 'command'), command);
    const ports = [...new Set(options.ports)];
    const { unixSockets = false } = options;
    const view = unixSockets ? withoutSockets(sandbox.view) : sandbox.view;
    const mounts = mountArguments(view, place, { [SANDBOX_RUN]: folder, [SANDBOX_SECCOMP]: sandbox.seccomp });
    const own = { ...PROXY_ENV, TMPDIR: place.tmpDir, TEAM_WORKSPACE_ID: place.id };
    const env = { ...blankSecrets(place), ...DEFAULT_ENV, ...sandbox.env, ...own, ...options.env };
    const gateway = await openGateway(folder, options.hosts, ports);
    try {
      const { programs } = sandbox;
      const result = await launch(
        { programs, mounts, cwd: place.dir, env, ports: [PROXY_PORT, ...ports], unixSockets },
        options.signal,
      );
      return { ...result, deniedHosts: [...gateway.denied] };
    } finally {
      gateway.close();
    }
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function portProblem(ports: number[], ownPorts: number[]): string | undefined {
  for (const port of ports) {
    if (ownPorts.includes(port) || port === PROXY_PORT) {
      return `Port ${port} is the bot's own and is never forwarded. Run the service on another port and list that.`;
    }
    if (!Number.isInteger(port) || port < 1024 || port > 65535) {
      return `Port ${port} cannot be forwarded into the sandbox. Run the service on a port from 1024 to 65535.`;
    }
  }
  return undefined;
}

function which(program: string): string {
  const folders = (process.env.PATH ?? '').split(':').filter((folder) => folder.startsWith('/'));
  const path = folders.map((folder) => join(folder, program)).find(existsSync);
  if (path) return join(realpathSync(dirname(path)), program);
  throw new Error(
    `The sandbox needs ${program}, which is not on the PATH. Run \`npm run setup\`, or install bubblewrap and socat.`,
  );
}

async function prove(sandbox: Sandbox): Promise<void> {
  const root = mkdtempSync(join(tmpdir(), 'team-dispatch-'));
  try {
    const [dir, homeDir, stateDir] = [join(root, 'tree'), join(root, 'home'), join(root, 'state')];
    const place = { dir, tmpDir: dir, homeDir, stateDir, cacheDir: stateDir, readable: [], records: [], id: 'start' };
    const options = { timeoutMs: 30_000, signal: new AbortController().signal, hosts: [], ports: [], env: {} };
    const result = await run(sandbox, place, ': > written', options);
    if (result.exitCode === 0 && existsSync(join(dir, 'written'))) return;
    throw new Error(
      `The sandbox cannot run a command: ${result.output.trim() || 'it gave no answer'}\n` +
        'It needs unprivileged user namespaces. On Ubuntu 24.04 or later, allow them with ' +
        '`sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`. ' +
        'In a container, use the security options in compose.yml.',
    );
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}
