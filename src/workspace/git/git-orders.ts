import { type ChildProcess, fork } from 'node:child_process';
import type { Order } from './git-starter.ts';
import type { GitOutput } from './output.ts';

const PROGRAM = new URL('dist/workspace/git/git-starter.js', import.meta.resolve('#package'));

const waiting = new Map<number, (output: GitOutput) => void>();
let starter: ChildProcess | undefined;
let lastId = 0;

/** Has the starter run git. It is started on first use, and again if it has died. */
export function orderGit(order: Order): Promise<GitOutput> {
  return new Promise((resolve) => {
    starter ??= start();
    waiting.set(++lastId, resolve);
    starter.ref();
    starter.send?.([lastId, order]);
  });
}

function start(): ChildProcess {
  const child = fork(PROGRAM, {
    cwd: '/',
    env: {},
    // With its git commands it is a group, which can be ended as one.
    detached: true,
    execArgv: ['--no-opt', '--max-semi-space-size=1'],
    serialization: 'advanced',
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  function settle(id: number, output: GitOutput) {
    waiting.get(id)?.(output);
    waiting.delete(id);
    if (waiting.size === 0) child.unref();
  }
  function lost() {
    if (starter !== child) return;
    starter = undefined;
    try {
      if (child.pid) process.kill(-child.pid, 'SIGTERM');
    } catch {
      // No git was running.
    }
    const stderr = 'the process that starts it has ended';
    for (const id of waiting.keys()) settle(id, { code: -1, stalled: false, stdout: Buffer.alloc(0), stderr });
  }
  child.on('message', ([id, output]: [number, GitOutput]) => settle(id, output));
  // An order that could not be sent is answered when the starter is seen to end.
  child
    .on('error', () => child.pid ?? lost())
    .on('exit', lost)
    .channel?.unref();
  return child;
}
