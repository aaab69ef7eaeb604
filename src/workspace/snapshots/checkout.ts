import { existsSync, lstatSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { grantAccess, readNote, removeFolder, UNBORN_HEAD, withAccess, writeNote } from '../folders.ts';
import type { Clone } from '../git/clone.ts';
import { foldersOf } from '../git/commits.ts';
import { GitError } from '../git/errors.ts';
import { fieldsOf, type Git, gitIn, objectId, textOf } from '../git/git.ts';
import { LFS_FILTER } from '../git/lfs.ts';
import { describeObjects } from '../git/reader.ts';
import { isAmong } from '../git/start.ts';

/** A path that differs from the checkout's head. */
export type Dirty = {
  path: string;
  /** The path's bytes, one a character, since a name need not be UTF-8. */
  raw: string;
  state: 'new' | 'modified' | 'deleted' | 'repository' | 'staged';
  /** The blob in the index, where the file's mode is unchanged. */
  id?: string;
};

type Site = { dir: string; stateDir: string; commonDir: string; clone: Clone };

const CONFIG = {
  'core.fsync': 'none',
  'core.untrackedCache': 'true',
  'status.showUntrackedFiles': 'all',
  'checkout.workers': '0',
  'checkout.thresholdForParallelism': '1000',
};
/** A named pipe in the place of a .gitignore would make git wait for ever. */
const STATUS_STALL_MS = 120_000;

/** A folder of files, with an index and a head that only the bot can see. */
export class Checkout {
  readonly dir: string;
  readonly git: Git;
  /** For commands that must not read the files' own `.lfsconfig` or attributes. */
  readonly bare: Git;
  readonly redact: Clone['redact'];
  readonly #site: Site;
  #notIgnored = new Set<string>();

  constructor(site: Site) {
    this.#site = site;
    this.dir = site.dir;
    this.redact = site.clone.redact;
    this.bare = gitIn({ gitDir: site.commonDir });
    this.git = gitIn({
      gitDir: site.stateDir,
      workTree: site.dir,
      config: { ...CONFIG, ...LFS_FILTER, 'core.excludesFile': this.#note('excludes') },
    });
  }

  get head(): string | undefined {
    return /^[0-9a-f]{40}/.exec(readNote(this.#note('HEAD')) ?? '')?.[0];
  }

  set head(commit: string) {
    writeNote(this.#note('HEAD'), `${commit}\n`);
  }

  get indexFile(): string {
    return this.#note('index');
  }

  /** The lines of the tree's .gitattributes files that make a file differ from its blob. */
  get conversions(): string {
    return readNote(this.#note('conversions')) ?? '';
  }

  get usesLfs(): boolean {
    return this.conversions.includes('filter=lfs');
  }

  /** What setup made: files, and folders ending in `/`. */
  get made(): string[] {
    return JSON.parse(readNote(this.#note('made')) ?? '[]');
  }

  /** Everything untracked that is here now counts as made by setup. */
  async keepUntracked(): Promise<void> {
    const made = fieldsOf(await this.git(['ls-files', '-z', '--others', '--directory']));
    writeNote(this.#note('excludes'), `${made.map(ignorePattern).join('\n')}\n`);
    writeNote(this.#note('made'), JSON.stringify(made));
  }

  /** `written` are paths that were written on purpose, which count even inside a folder that setup made. */
  async status(written?: string[]): Promise<Dirty[]> {
    const rewritten = written && (await this.#asTracked(written));
    if (rewritten) return rewritten;
    const args = [
      'status',
      '--porcelain=v2',
      '-z',
      '--ignore-submodules=all',
      '--no-renames',
      '--',
      ...(written ?? []),
    ];
    const options = {
      stallMs: STATUS_STALL_MS,
      ...(written && {
        env: { GIT_LITERAL_PATHSPECS: '1', GIT_OPTIONAL_LOCKS: '0' },
        config: { 'core.excludesFile': '/dev/null' },
      }),
    };
    let output = await this.git(args, options);
    // Git only warns of a folder that it may not open, and passes over the changes in it.
    if (output.stderr.includes('Permission denied')) {
      await grantAccess(this.dir);
      output = await this.git(args, options);
    }
    const dirty = fieldsOf(output, 'latin1').map(parseStatus);
    if (dirty.length === 0) return dirty;
    // A `!` rule in a .gitignore outranks the excludes file.
    const made = new Set(this.made);
    const isMade = (path: string) => made.has(path) || (!written && foldersOf(path).some((at) => made.has(`${at}/`)));
    return dirty.filter(({ path, id, state }) => id || !['new', 'repository'].includes(state) || !isMade(path));
  }

  /** New files at or under these paths that `status` passes over, as they are ignored. Setup's own do not count. */
  async ignoredAt(paths: string[]): Promise<Dirty[]> {
    const present = paths.filter((path) => existsSync(join(this.dir, path)));
    // A file that git has been asked about needs no second look. A folder can gain files.
    const known = (path: string) => this.#notIgnored.has(path) && lstatSync(join(this.dir, path)).isFile();
    if (present.every(known)) return [];
    const args = ['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--', ...present];
    const output = await this.git(args, { stallMs: STATUS_STALL_MS, env: { GIT_LITERAL_PATHSPECS: '1' } });
    const found = fieldsOf(output, 'latin1').map((raw) => parseStatus(`? ${raw}`));
    if (found.length > 0) this.#notIgnored.clear();
    else this.#notIgnored = new Set(present);
    return found.filter(({ path }) => !isAmong(path, this.made));
  }

  /** Puts the changes in the index, and returns those that git would not take. */
  async stage(dirty: Dirty[]): Promise<Dirty[]> {
    const deleted = dirty.filter(({ state }) => state === 'deleted');
    const present = dirty.filter(({ state }) => state === 'new' || state === 'modified');
    const refused = await this.#add(present);
    if (deleted.length > 0) await this.#withPaths(['update-index', '--force-remove'], deleted);
    return refused;
  }

  async writeTree(): Promise<string> {
    return textOf(await this.git(['write-tree']));
  }

  /** Puts these paths back as the index has them. Of a nested repository, the files stay. */
  async undo(dirty: Dirty[]): Promise<void> {
    for (const { path, raw, state } of dirty) {
      if (state === 'repository') await removeFolder(join(this.dir, path, '.git'));
      if (state === 'new') rmSync(this.fileOf(raw), { force: true });
    }
    const tracked = dirty.filter(({ state }) => state === 'modified' || state === 'deleted');
    if (tracked.length > 0) await this.#withPaths(['checkout-index', '--force', '--index'], tracked);
    // Git's cache of untracked files goes by a folder's time in whole seconds, so it could go on listing these.
    await this.git(['update-index', '--no-untracked-cache'], { config: { 'core.untrackedCache': 'false' } });
  }

  fileOf(raw: string): Buffer {
    return Buffer.concat([Buffer.from(`${this.dir}/`), Buffer.from(raw, 'latin1')]);
  }

  /** Makes the files those of the commit, from any state. Ignored files, and what setup made, stay. */
  async reset(commit: string): Promise<void> {
    const fresh = !existsSync(this.#note('HEAD'));
    mkdirSync(this.dir, { recursive: true });
    rmSync(this.#note('index.lock'), { force: true });
    if (fresh) {
      writeNote(this.#note('commondir'), `${this.#site.commonDir}\n`);
      writeNote(this.#note('HEAD'), UNBORN_HEAD);
    }
    if (this.head === commit && (await this.status()).length === 0) return;
    if (this.head !== commit) await this.#prepareFor(commit);
    await this.git(['read-tree', '--reset', '-u', '--no-recurse-submodules', objectId(commit)]);
    if (!fresh) await this.clean('untracked');
    this.head = commit;
  }

  async clean(what: 'untracked' | 'ignored too'): Promise<void> {
    const kept = this.made.map((path) => `--exclude=${ignorePattern(path)}`);
    await withAccess(this.dir, () => this.git(['clean', what === 'untracked' ? '-ffdq' : '-ffdqx', ...kept]));
  }

  /** Files of the head that were written on purpose are modified, which needs no `git status` to tell. */
  async #asTracked(paths: string[]): Promise<Dirty[] | undefined> {
    const { head } = this;
    // A line end in a name could pass for a part of git's answer.
    if (!head || paths.some((path) => /[\r\n]/.test(path))) return undefined;
    const blobs = (
      await describeObjects(
        this.bare,
        paths.map((path) => `${head}:${path}`),
      )
    ).filter(({ type }) => type === 'blob');
    if (blobs.length < paths.length) return undefined;
    return paths.map((path, at) => ({
      path,
      raw: Buffer.from(path).toString('latin1'),
      state: 'modified',
      id: blobs[at]?.id,
    }));
  }

  async #prepareFor(commit: string): Promise<void> {
    const args = ['grep', '-h', '-a', '-E', '^[^#]*(filter=|text|eol|crlf|ident|encoding)', objectId(commit)];
    let conversions = textOf(await this.bare([...args, '--', ':(glob)**/.gitattributes'], { accept: [1] }));
    if (conversions.includes('filter=lfs')) {
      const blob = `${commit}:.lfsconfig`;
      const server = await this.bare(['config', '--no-includes', '--blob', blob, '--get-regexp', 'url$'], {
        accept: [1],
      });
      if (server.code === 0) conversions += `\n${OTHER_LFS_SERVER}`;
      else await this.#site.clone.lfs.download(this.bare, commit);
    }
    writeNote(this.#note('conversions'), conversions);
  }

  /** One bad file fails the whole command, so halving finds it. */
  async #add(files: Dirty[]): Promise<Dirty[]> {
    if (files.length === 0) return [];
    try {
      const { stderr } = await this.#withPaths(['update-index', '--add', '--replace'], files);
      return stderr ? files.filter(({ path }) => stderr.includes(`Ignoring path ${path}\n`)) : [];
    } catch (error) {
      if (!(error instanceof GitError && FAULT_OF_FILE.test(error.message))) throw error;
      if (files.length === 1) return files;
      const half = Math.floor(files.length / 2);
      return [...(await this.#add(files.slice(0, half))), ...(await this.#add(files.slice(half)))];
    }
  }

  #withPaths(args: string[], dirty: Dirty[]) {
    const input = Buffer.from(dirty.map(({ raw }) => `${raw}\0`).join(''), 'latin1');
    return this.git([...args, '-z', '--stdin'], { input });
  }

  #note(name: string): string {
    return join(this.#site.stateDir, name);
  }
}

/** Among the conversions: `.lfsconfig` names a server, to which the operator has not given the bot access. */
export const OTHER_LFS_SERVER = '# lfs.url';

const FAULT_OF_FILE = /error: open\(|unsupported file type|Invalid path|failed to encode|BOM is|encoding '/;

function parseStatus(line: string): Dirty {
  const fields = line.split(' ');
  const raw = fields.slice(line.startsWith('?') ? 1 : 8).join(' ');
  const path = Buffer.from(raw, 'latin1').toString();
  if (line.startsWith('?')) return { path, raw, state: path.endsWith('/') ? 'repository' : 'new' };
  const [, letters = '', , , indexMode, diskMode, , id] = fields;
  if (letters[1] === '.') return { path, raw, state: 'staged' };
  if (letters[1] === 'D') return { path, raw, state: 'deleted' };
  if (diskMode === '160000') return { path, raw, state: 'repository', id };
  return { path, raw, state: 'modified', ...(indexMode === diskMode && { id }) };
}

function ignorePattern(path: string): string {
  return `/${path.replace(/[\\*?[ ]/g, '\\$&').replace(/[\r\n]/g, '?')}`;
}
