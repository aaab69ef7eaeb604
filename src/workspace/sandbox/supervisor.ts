// The first process of a session. As process 1 it takes no signal from inside, and the kernel kills the rest with it.

/** Holds the supervisor, the commands, their output pipes and the gateway's sockets. Read-only in the sandbox. */
export const CONTROL_PATH = '/sandbox/control';
/** A link to bash, under a name that `pkill bash` does not match. */
export const SUPERVISOR_NAME = 'team-init';
export const READY = 'ready';

/**
 * Its arguments are bash, socat, a limit on threads and the ports to forward. It reads two requests on stdin, and
 * exits when that closes, as it does when the bot dies:
 *
 * - `run PIPE MARK MAX_KB` runs the file `command` with its output in the named pipe, then writes MARK and three digits
 *   of exit code there. Background processes may keep the pipe.
 * - `stop` kills that command's process group.
 */
export const SUPERVISOR = `
shell=$1 socat=$2
# If the machine runs out of memory, the kernel picks a command and not the bot.
echo 1000 >/proc/self/oom_score_adj
ulimit -c 0
ulimit -u "$3" 2>/dev/null
shift 3
relays=()
relay() {
  local port said
  for port; do
    [[ \${relays[port]} ]] && kill -0 "\${relays[port]}" 2>/dev/null && continue
    exec 3< <(trap '' PIPE; exec "$socat" -d -d -t 600 "TCP4-LISTEN:$port,bind=127.0.0.1,fork,reuseaddr,nodelay,backlog=512" \\
      "UNIX-CONNECT:${CONTROL_PATH}/$port" </dev/null 2>&1)
    relays[port]=$! said=
    until [[ $said == *'listening on'* ]]; do
      read -r -u 3 said || { echo "Port $port could not be forwarded into the sandbox."; return 1; }
    done
    exec 3<&-
  done
}
relay "$@" || exit 126
echo ${READY}
exec >/dev/null 2>&1
while read -r order pipe mark max_kb; do
  if [[ $order == stop ]]; then
    kill -KILL -- "-$group"
    continue
  fi
  relay "$@"
  # Job control gives the command a process group, and leaves it SIGINT.
  set -m
  (
    set +m
    trap : HUP INT QUIT TERM
    ulimit -f "$max_kb"
    "$shell" ${CONTROL_PATH}/command 2>&1
    printf '%s%03d' "$mark" $?
  ) </dev/null >${CONTROL_PATH}/"$pipe" &
  group=$!
  set +m
  disown
done
`;
