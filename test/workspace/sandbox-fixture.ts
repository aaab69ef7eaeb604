import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { runSandboxed, startSandbox } from '../../src/workspace/sandbox/sandbox.ts';

vi.setConfig({ testTimeout: 60_000 });

export const patiently = { timeout: 30_000, interval: 10 };

export function temporaryFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'sandbox-test-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function put(folder, files, mode = 0o644) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content, { mode });
  }
}

export function makePlace(data, id = 'first') {
  const [dir, tmpDir, homeDir, stateDir] = ['tree', 'tmp', 'home', 'state'].map((name) => join(data, id, name));
  for (const folder of [dir, tmpDir, homeDir, stateDir]) mkdirSync(folder, { recursive: true });
  put(dir, { '.git': 'gitdir: elsewhere\n' });
  const records = ['docs/progress.md', 'task_plan.md', '.omc/'];
  return { dir, tmpDir, homeDir, stateDir, cacheDir: join(data, 'cache'), readable: [], records, id };
}

export function runOptions(changes = {}) {
  return { timeoutMs: 50_000, signal: new AbortController().signal, hosts: [], ports: [], env: {}, ...changes };
}

export function setEnv(variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** Starts the sandbox with one workspace, for the length of the test. */
export async function sandboxed({ data = temporaryFolder(), hidden = [], ownPorts = [] } = {}) {
  const place = makePlace(data);
  const sandbox = await startSandbox({ hidden: [data, ...hidden], ownPorts });
  onTestFinished(sandbox.stop);
  return { data, place, sandbox, run: (command, changes) => runSandboxed(place, command, runOptions(changes)) };
}

export async function listen(server) {
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return server.address().port;
}

/** The names of the live processes that run in the workspace, its relay included. */
export function processesIn(place) {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      try {
        const inside = readFileSync(`/proc/${pid}/mountinfo`, 'utf8').includes(` ${place.dir} `);
        return inside ? [readFileSync(`/proc/${pid}/comm`, 'utf8').trim()] : [];
      } catch {
        return [];
      }
    });
}
