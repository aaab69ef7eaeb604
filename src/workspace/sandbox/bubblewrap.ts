import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Writable } from 'node:stream';
import { loopTurn } from '../loop-turn.ts';
import { Output } from './output.ts';

/** Holds the command and the gateway's sockets. */
export const SANDBOX_RUN = '/sandbox/run';
/** sandbox-runtime's launcher: no Unix sockets, no new namespaces, and no hold on the relays around it. */
export const SANDBOX_SECCOMP = '/sandbox/apply-seccomp';

const GRACE_MS = 400;

/** Root would regain capabilities in the launcher's namespace, and owns the kernel's settings even without them. */
const AS_ROOT = [
  ...['--uid', '65534', '--gid', '65534'],
  ...['sys', 'acpi', 'fs', 'scsi', 'mtrr'].flatMap((name) => ['--ro-bind-try', `/proc/${name}`, `/proc/${name}`]),
];

// Standard input is a lifeline: when the bot closes it or dies, every process in the sandbox is killed.
// The output goes through cat because /dev/stdout cannot be opened on the socket that Node gives a child.
const LAUNCHER = `
socat=$1 cat=$2; shift 2
{ read -r; kill -KILL -1; } <&0 &
for port; do
  exec 3< <(trap '' PIPE; exec "$socat" -d -d -t 600 \\
    "TCP4-LISTEN:$port,bind=127.0.0.1,fork,nodelay,backlog=512" "UNIX-CONNECT:${SANDBOX_RUN}/$port" 2>&1)
  until [[ $said == *'listening on'* ]]; do
    read -r -u 3 said || { echo "Port $port could not be forwarded into the sandbox."; exit 126; }
  done
  said=
done
exec 3<&-
`;

const FILTERED = `
set -o pipefail
${SANDBOX_SECCOMP} "$BASH" ${SANDBOX_RUN}/command </dev/null 2>&1 | "$cat"
`;

// Here nothing else ends the command's background processes, which would hold its output open.
const UNFILTERED = `
exec 3> >(exec "$cat")
relay=$!
"$BASH" ${SANDBOX_RUN}/command </dev/null >&3 2>&3 3>&-
code=$?
exec 3>&- 2>/dev/null
for pid in /proc/[0-9]*; do
  [[ " 1 $$ $relay " == *" \${pid#/proc/} "* ]] || kill -KILL "\${pid#/proc/}"
done
wait $relay
exit $code
`;

export type Programs = Record<'bwrap' | 'socat' | 'bash' | 'cat', string>;

type Launch = {
  programs: Programs;
  mounts: string[];
  cwd: string;
  env: Record<string, string>;
  ports: number[];
  unixSockets: boolean;
};

/** Resolves once the sandbox is gone. `stop` ends it early, with an exit code of null. */
export async function launch(
  { programs, mounts, cwd, env, ports, unixSockets }: Launch,
  stop: AbortSignal,
): Promise<{ exitCode: number | null; output: string }> {
  const options = [
    ...['--unshare-all', '--unshare-user', '--new-session', '--die-with-parent', '--cap-drop', 'ALL'],
    ...(unixSockets ? ['--disable-userns'] : []),
    ...mounts,
    ...(process.geteuid?.() === 0 ? AS_ROOT : []),
    ...['--chdir', cwd],
    ...Object.entries(env).flatMap(([name, value]) => ['--setenv', name, value]),
  ];
  if (options.some((option) => option.includes('\0'))) {
    throw new Error('A variable for the sandbox holds a NUL character. Remove it from `env` or `setup_env`.');
  }
  // Without --norc, bash takes a socket on its input for a remote login and runs the agent's ~/.bashrc.
  const script = LAUNCHER + (unixSockets ? UNFILTERED : FILTERED);
  const launcher = [programs.bash, '--norc', '-c', script, 'sandbox', programs.socat, programs.cat];
  await loopTurn();
  // The options go through a pipe, since anyone on the machine can read a command line.
  const child = spawn(programs.bwrap, ['--args', '3', ...launcher, ...ports.map(String)], {
    cwd: '/',
    env: {},
    detached: true,
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
  });
  const closed = once(child, 'close');
  const optionsPipe = child.stdio?.[3];
  // A bubblewrap that ends before it has read them says why in its output.
  if (optionsPipe instanceof Writable) optionsPipe.on('error', () => {}).end(`${options.join('\0')}\0`);

  const output = new Output();
  child.stdout?.on('data', (chunk: Buffer) => output.add(chunk));
  child.stderr?.on('data', (chunk: Buffer) => output.add(chunk));

  let grace: NodeJS.Timeout | undefined;
  // Killing a bubblewrap that is still starting would orphan its child, so the lifeline goes first.
  const end = () => {
    child.stdin.destroy();
    grace = setTimeout(() => child.kill('SIGKILL'), GRACE_MS);
  };
  if (stop.aborted) end();
  stop.addEventListener('abort', end);
  try {
    await closed;
    return { exitCode: stop.aborted ? null : child.exitCode, output: output.text() };
  } finally {
    stop.removeEventListener('abort', end);
    clearTimeout(grace);
  }
}
