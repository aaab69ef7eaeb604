import {
  accessSync,
  constants,
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  realpathSync,
  statSync,
} from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { isWithin, type Place } from '../place.ts';

/** The same in every workspace, so that absolute paths in a shared download cache stay true. */
export const SANDBOX_HOME = '/sandbox/home';

const SYSTEM = ['/usr', '/etc', '/opt', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/nix/store'];
/** From these, tools learn how many processors and how much memory they may use. */
const LIMITS = ['/sys/devices/system', '/sys/fs/cgroup'];

/** `mask` covers a path with an empty folder or an unreadable file. */
type Mount = { kind: 'read' | 'write' | 'link'; path: string; source: string } | { kind: 'mask'; path: string };

/** What every sandbox sees of the machine. It starts from an empty root: a path that is not listed is absent. */
export type View = { mounts: Mount[]; hidden: string[] };

export function machineView(toolchains: string[], hidden: string[]): View {
  const home = real(homedir());
  const secret = hidden.map(real);
  const wanted = [...SYSTEM, ...LIMITS, ...toolchains]
    .filter(existsSync)
    .flatMap((path) => [real(path), path])
    .filter((path) => SYSTEM.includes(path) || (!isWithin(home, real(path)) && path !== '/tmp'))
    .filter((path) => !secret.some((folder) => isWithin(real(path), folder)));

  const mounts: Mount[] = [];
  for (const path of [...new Set([home, ...wanted])].sort()) {
    const shown = isShown(mounts, path);
    if (path === home) {
      // System accounts have homes such as / and /usr/sbin, which commands need.
      if (shown && !toolchains.includes(home)) mounts.push({ kind: 'mask', path });
    } else if (!shown) {
      mounts.push({ kind: path === real(path) ? 'read' : 'link', path, source: real(path) });
    }
  }
  return { mounts, hidden: [...hidden, ...privateFiles('/etc')] };
}

/** A socket can be connected to through a read-only mount, so those that the machine has open now are hidden. */
export function withoutSockets(view: View): View {
  const paths = readFileSync('/proc/net/unix', 'utf8').match(/(?<= )\/(?!proc\/).*/g) ?? [];
  return { ...view, hidden: [...view.hidden, ...new Set(paths)] };
}

/** Arguments for bubblewrap. `extra` maps paths in the sandbox to what is shown there, read-only. */
export function mountArguments(view: View, place: Place, extra: Record<string, string>): string[] {
  const mounts = [...view.mounts];
  const own: Mount[] = [
    ...place.readable.filter(existsSync).flatMap((path) => bothNames('read', path)),
    ...bothNames('write', place.dir),
    ...bothNames('write', place.tmpDir),
  ];
  const git = join(place.dir, '.git');
  // Mounting a link would show whatever it points to.
  if (lstatSync(git, { throwIfNoEntry: false })?.isSymbolicLink() === false) own.push(...bothNames('read', git));
  // Looked up for each command, since a hidden file may be made or replaced while the bot runs.
  for (const path of [...view.hidden, place.stateDir, place.cacheDir].filter(existsSync).map(real).sort()) {
    if (isShown(mounts, path)) mounts.push({ kind: 'mask', path });
  }
  // A second name is needed only where the machine's own link to the first is not shown.
  mounts.push(...own.filter((mount) => mount.path === real(mount.path) || !isShown(mounts, mount.path)));
  mounts.push({ kind: 'write', path: SANDBOX_HOME, source: place.homeDir });
  for (const [path, source] of Object.entries(extra)) mounts.push({ kind: 'read', path, source });

  const outerFirst = mounts.sort((a, b) => a.path.length - b.path.length);
  return [
    '--tmpfs',
    '/tmp',
    '--dev',
    '/dev',
    '--proc',
    '/proc',
    ...outerFirst.flatMap(toArguments),
    '--remount-ro',
    '/',
  ];
}

function toArguments(mount: Mount): string[] {
  switch (mount.kind) {
    case 'read':
      return ['--ro-bind-try', mount.source, mount.path];
    case 'write':
      return ['--bind', mount.source, mount.path];
    case 'link':
      return ['--symlink', mount.source, mount.path];
    case 'mask':
      return statSync(mount.path).isDirectory() ? ['--tmpfs', mount.path] : ['--ro-bind', '/dev/null', mount.path];
  }
}

/** Git writes real paths, while the agent is told the configured ones. */
function bothNames(kind: 'read' | 'write', path: string): Mount[] {
  const source = real(path);
  return [...new Set([source, path])].map((name) => ({ kind, path: name, source }));
}

function isShown(mounts: Mount[], path: string): boolean {
  const around = mounts.filter((mount) => isWithin(path, mount.path)).sort((a, b) => a.path.length - b.path.length);
  const innermost = around.at(-1);
  return innermost !== undefined && innermost.kind !== 'mask';
}

/** What the bot's user may read under `folder` but others may not: password hashes, keys, a service's settings. */
function privateFiles(folder: string): string[] {
  return readdirSync(folder).flatMap((name) => {
    const path = join(folder, name);
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats || stats.isSymbolicLink() || stats.size === 0 || !canRead(path)) return [];
    if (!(stats.mode & constants.S_IROTH)) return [path];
    return stats.isDirectory() ? privateFiles(path) : [];
  });
}

function canRead(path: string): boolean {
  try {
    accessSync(path, constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

export function real(path: string): string {
  return existsSync(path) ? realpathSync.native(path) : resolve(path);
}
