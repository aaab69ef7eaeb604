import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { startSandbox } from '../../src/workspace/sandbox/bubblewrap.ts';

vi.setConfig({ testTimeout: 60_000 });

export const patiently = { timeout: 30_000, interval: 10 };

export function temporaryFolder(parent = tmpdir()) {
  const folder = realpathSync(mkdtempSync(join(parent, 'sandbox-test-')));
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
  return { dir, tmpDir, homeDir, stateDir };
}

export function commandOptions(changes = {}) {
  return { timeoutMs: 50_000, signal: new AbortController().signal, hosts: [], ...changes };
}

export function sessionOptions({ dir, tmpDir, homeDir, stateDir }, changes = {}) {
  return { folders: { tree: dir, tmp: tmpDir, home: homeDir }, stateDir, readOnly: {}, ports: [], env: {}, ...changes };
}

export function setEnv(variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** Starts the sandbox with one workspace, for the length of the test. Its `run` has a session for each command. */
export async function sandboxed({ data = temporaryFolder(), hidden = [], ownPorts = [], limits = {} } = {}) {
  const place = makePlace(data);
  const sandbox = await startSandbox({ hidden: [data, ...hidden], ownPorts, limits });
  onTestFinished(() => sandbox.stop());
  async function open(changes = {}, at = place) {
    const ends = [];
    const session = await sandbox.open(sessionOptions(at, { onEnd: (cause) => ends.push(cause), ...changes }));
    const run = async (command, options = {}) => {
      const result = await session.run(command, commandOptions(options));
      return { ...result, deniedHosts: result.denials.map(({ host }) => host) };
    };
    return { session, run, ends };
  }
  async function run(command, { ports = [], env = {}, ...options } = {}) {
    const opened = await open({ ports, env });
    return opened.run(command, options).finally(() => opened.session.close());
  }
  return { data, place, sandbox, open, run };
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
        const inside = readFileSync(`/proc/${pid}/mountinfo`, 'utf8').includes(
          `${place.dir.split('/').slice(-3).join('/')} /workspace `,
        );
        return inside ? [readFileSync(`/proc/${pid}/comm`, 'utf8').trim()] : [];
      } catch {
        return [];
      }
    });
}
