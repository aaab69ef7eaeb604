import { existsSync, lstatSync, readFileSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';

/** Version managers, by the variable that tells each where it lives once HOME is another folder. */
const ROOTS: Record<string, string | undefined> = {
  ASDF_DATA_DIR: '.asdf',
  DOTNET_ROOT: undefined,
  FNM_DIR: '.local/share/fnm',
  GOROOT: undefined,
  HOMEBREW_PREFIX: undefined,
  JAVA_HOME: undefined,
  MISE_DATA_DIR: '.local/share/mise',
  NVM_DIR: '.nvm',
  PYENV_ROOT: '.pyenv',
  RBENV_ROOT: '.rbenv',
  RUSTUP_HOME: '.rustup',
  VOLTA_HOME: '.volta',
};

/** Where the programs in ~/.local/bin and the like really are. */
const STORES = [
  '.local/pipx/venvs',
  '.local/share/pipx/venvs',
  '.local/share/pypoetry/venv',
  '.local/share/uv/python',
  '.local/share/uv/tools',
  '.sdkman/candidates',
  'sdk',
];

/** What a program in PREFIX/bin needs of PREFIX. The rest stays hidden: ~/.cargo holds a token beside its bin. */
const PREFIX_PARTS = ['lib', 'lib64', 'libexec', 'include', 'share', 'pyvenv.cfg'];
const GO_PARTS = ['lib', 'pkg', 'src', 'go.env', 'VERSION'];

/** A link of one of these names on the PATH is followed to its toolchain. Any other could lead into a private project. */
const LINKED = 'bun cargo deno go gradle java make mvn node npm npx pnpm poetry python python3 ruby uv yarn'.split(' ');

/** Variables that name certificate authorities, as a file or a list of folders. */
const CERTIFICATES = [
  'AWS_CA_BUNDLE',
  'CARGO_HTTP_CAINFO',
  'CURL_CA_BUNDLE',
  'GIT_SSL_CAINFO',
  'NIX_SSL_CERT_FILE',
  'NODE_EXTRA_CA_CERTS',
  'PIP_CERT',
  'REQUESTS_CA_BUNDLE',
  'SSL_CERT_DIR',
  'SSL_CERT_FILE',
  'npm_config_cafile',
];

/** Settings that lie inside a toolchain's prefix, and may hold a registry's password. */
const SETTINGS = ['etc/npmrc', 'etc/pip.conf', 'pip.conf'];

/** All that a command takes from the operator's environment, and the files in it that must stay hidden. */
type Toolchains = { env: Record<string, string>; paths: string[]; credentials: string[] };

export function findToolchains(): Toolchains {
  const home = homedir();
  const programs = [...(process.env.PATH ?? '').split(':'), dirname(process.execPath), '/usr/bin', '/bin']
    // `npm start` puts the bot's own dependencies first, where they would stand in for the repository's.
    .filter((folder) => isAbsolute(folder) && !folder.includes('/node_modules/'))
    .map((folder) => resolve(folder));
  const env: Record<string, string> = { PATH: [...new Set(programs)].join(':') };
  const targets = programs.flatMap((folder) => LINKED.flatMap((name) => linkTargets(join(folder, name))));
  const folders = [...programs, ...targets.map(dirname).filter((folder) => basename(folder) === 'bin')];
  const paths = [...targets, ...folders, ...folders.flatMap(prefixParts), ...STORES.map((store) => join(home, store))];

  for (const [name, usual] of Object.entries(ROOTS)) {
    const root = process.env[name] ?? (usual && join(home, usual));
    if (!root || !existsSync(root)) continue;
    env[name] = resolve(root);
    paths.push(resolve(root));
  }
  for (const name of CERTIFICATES) {
    const found = process.env[name]?.split(':').filter(existsSync) ?? [];
    if (found.length === 0) continue;
    env[name] = found.map((path) => resolve(path)).join(':');
    paths.push(...found.map((path) => resolve(path)));
  }
  const settings = folders.flatMap((folder) => SETTINGS.map((file) => join(folder, '..', file)));
  return { env, paths: [...new Set(paths)], credentials: settings.filter(holdsCredentials) };
}

/** Where a link points, and the file at which it ends. */
function linkTargets(path: string): string[] {
  if (!existsSync(path) || !lstatSync(path).isSymbolicLink() || !statSync(path).isFile()) return [];
  return [resolve(realpathSync(dirname(path)), readlinkSync(path)), realpathSync(path)];
}

function holdsCredentials(path: string): boolean {
  try {
    return /_auth|_password|:\/\/[^/\s]+@/i.test(readFileSync(path, 'utf8'));
  } catch {
    return false;
  }
}

function prefixParts(programs: string): string[] {
  if (basename(programs) !== 'bin') return [];
  const prefix = dirname(programs);
  // Go needs its library's source. A GOPATH such as ~/go has a src too, of private projects, but no pkg/tool.
  if (existsSync(join(prefix, 'pkg/tool'))) return GO_PARTS.map((part) => join(prefix, part));
  // ~/.local/share is where every desktop program keeps its data, keyrings too.
  const parts = prefix === homedir() || basename(prefix) === '.local' ? ['lib'] : PREFIX_PARTS;
  return parts.map((part) => join(prefix, part));
}
