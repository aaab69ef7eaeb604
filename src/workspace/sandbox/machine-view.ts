// What every sandbox sees of the machine. It starts from an empty root: a path that is not listed is absent.
import { accessSync, constants, existsSync, lstatSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { isWithin, realPathOf } from '../fs/folders.ts';

const SYSTEM = ['/usr', '/etc', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/nix/store'];
/** People install their own services here. Only the toolchains among them are shown. */
const APPLICATIONS = ['/usr/local', '/usr/src'];
const LOCAL_SYSTEM = ['bin', 'sbin', 'etc', 'include', 'lib', 'lib64', 'libexec', 'share'].map((name) =>
  join('/usr/local', name),
);
const SETTINGS = ['/etc', '/usr/local/etc'];
/** From these, tools learn how many processors and how much memory they may use. */
const LIMITS = ['/sys/devices/system', '/sys/fs/cgroup'];

/** `mask` covers a path with an empty folder or an unreadable file. */
export type Mount = { kind: 'read' | 'write' | 'link'; path: string; source: string } | { kind: 'mask'; path: string };

export type MachineView = { mounts: Mount[]; hidden: string[] };

/** `hidden` stays hidden with all that is in it. */
export function machineView(toolchains: string[], hidden: string[]): MachineView {
  const secret = hidden.map(realPathOf);
  // The operator's home and the bot's own folder. System accounts' homes, such as / and /usr/sbin, must stay visible.
  const personal = [homedir(), process.cwd()].map(realPathOf);
  const covered = [...APPLICATIONS, ...personal].filter(
    (path) => existsSync(path) && ![...toolchains, ...SYSTEM, ...LOCAL_SYSTEM].includes(path),
  );
  const wanted = [...SYSTEM, ...LOCAL_SYSTEM, ...LIMITS, ...toolchains]
    .filter(existsSync)
    .flatMap((path) => [realPathOf(path), path])
    .filter((path) => SYSTEM.includes(path) || (!isWithin(realPathOf(homedir()), realPathOf(path)) && path !== '/tmp'))
    .filter((path) => !secret.some((folder) => isWithin(realPathOf(path), folder)));

  const mounts: Mount[] = [];
  for (const path of [...new Set([...covered, ...wanted])].sort()) {
    const shown = isShown(mounts, path);
    if (covered.includes(path)) {
      if (shown) mounts.push({ kind: 'mask', path });
    } else if (!shown) {
      mounts.push({ kind: path === realPathOf(path) ? 'read' : 'link', path, source: realPathOf(path) });
    }
  }
  const beside = personal.filter((folder) => isShown(mounts, folder)).flatMap((folder) => privateFiles(folder, false));
  return { mounts, hidden: [...hidden, ...beside, ...SETTINGS.flatMap((folder) => privateFiles(folder, true))] };
}

/**
 * What has to be masked now, with the inode of each: a mask comes off when its file is replaced. A socket can be
 * connected to through a read-only mount, so those that the machine has open are among them.
 */
export function currentMasks({ mounts, hidden }: MachineView): Map<string, number> {
  const sockets = readFileSync('/proc/net/unix', 'utf8').match(/(?<= )\/(?!proc\/).*/g) ?? [];
  const masks = new Map<string, number>();
  for (const path of [...new Set([...hidden, ...sockets])].filter(existsSync).map(realPathOf).sort()) {
    const inMask = [...masks.keys()].some((mask) => isWithin(path, mask));
    const stats = !inMask && isShown(mounts, path) && statSync(path, { throwIfNoEntry: false });
    if (stats) masks.set(path, stats.ino);
  }
  return masks;
}

function isShown(mounts: Mount[], path: string): boolean {
  const around = mounts.filter((mount) => isWithin(path, mount.path)).sort((a, b) => a.path.length - b.path.length);
  const innermost = around.at(-1);
  return innermost !== undefined && innermost.kind !== 'mask';
}

/** What the bot's user may read in `folder` but others may not: password hashes, keys, a service's settings. */
function privateFiles(folder: string, deep: boolean): string[] {
  return (canRead(folder) ? readdirSync(folder) : []).flatMap((name) => {
    const path = join(folder, name);
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats || stats.isSymbolicLink() || stats.size === 0 || !canRead(path)) return [];
    if (!(stats.mode & constants.S_IROTH) || /^\.env\b/.test(name)) return [path];
    return deep && stats.isDirectory() ? privateFiles(path, deep) : [];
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
