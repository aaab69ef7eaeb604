// A session's file system, as arguments for bubblewrap.
import { statSync } from 'node:fs';
import { isWithin } from '../fs/folders.ts';
import type { MachineView, Mount } from './machine-view.ts';
import { type Folders, SANDBOX_PATHS } from './sandbox.ts';

/** Servers keep their sockets in /run. It lies in /dev, whose size counts as the session's memory. */
const RUNTIME_FOLDERS = [
  ...['--dev', '/dev', '--proc', '/proc', '--dir', '/dev/run/postgresql'],
  ...['--symlink', '/dev/run', '/run', '--symlink', '/dev/run', '/var/run', '--symlink', '/tmp', '/var/tmp'],
];

export function mountArguments(
  view: MachineView,
  masks: string[],
  folders: Folders,
  readOnly: Record<string, string | null>,
): string[] {
  const mounts = [
    ...view.mounts,
    ...masks.map((path): Mount => ({ kind: 'mask', path })),
    ...(['tree', 'tmp', 'home'] as const).map(
      (name): Mount => ({ kind: 'write', path: SANDBOX_PATHS[name], source: folders[name] }),
    ),
    ...Object.entries(readOnly).flatMap(([path, source]): Mount[] => (source ? [{ kind: 'read', path, source }] : [])),
  ].sort((a, b) => a.path.length - b.path.length);
  const empty = Object.keys(readOnly).filter((path) => readOnly[path] === null);
  const maskedFolders = mounts.filter(({ kind, path }) => kind === 'mask' && isFolder(path)).map(({ path }) => path);
  return [
    ...RUNTIME_FOLDERS,
    ...mounts.flatMap(toArguments),
    ...empty.flatMap((path) => ['--tmpfs', path]),
    // What a command wrote there would take memory that nothing counts.
    ...['/', ...maskedFolders, ...empty].flatMap((path) => ['--remount-ro', path]),
    ...['--chdir', SANDBOX_PATHS.tree],
  ];
}

/** The names in a session's /tmp under which toolchains that lie in the machine's /tmp are mounted. */
export function mountPointsInTmp({ mounts }: MachineView): string[] {
  const inTmp = mounts.filter(({ path }) => isWithin(path, SANDBOX_PATHS.tmp));
  return [...new Set(inTmp.flatMap(({ path }) => path.split('/')[2] ?? []))];
}

const isFolder = (path: string) => statSync(path, { throwIfNoEntry: false })?.isDirectory() === true;

function toArguments(mount: Mount): string[] {
  switch (mount.kind) {
    case 'read':
      return ['--ro-bind-try', mount.source, mount.path];
    case 'write':
      return ['--bind', mount.source, mount.path];
    case 'link':
      return ['--symlink', mount.source, mount.path];
    case 'mask':
      return isFolder(mount.path) ? ['--tmpfs', mount.path] : ['--ro-bind', '/dev/null', mount.path];
  }
}
