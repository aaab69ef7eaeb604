import { cpSync, existsSync, lstatSync, mkdirSync, renameSync, rmSync, utimesSync } from 'node:fs';
import { basename, join } from 'node:path';
import { returnTo, takeInventory } from './environment/inventory.ts';
import { runSetup, type Setup, type SetupResult } from './environment/setup.ts';
import { exclusive } from './exclusive.ts';
import { digest, readNote, removeFolder, writeNote } from './folders.ts';
import { privateCommit, privateMessage, writeCommit } from './git/commits.ts';
import { GitError } from './git/errors.ts';
import { mergeFrom, type Replay } from './git/merge.ts';
import { readTreeId } from './git/reader.ts';
import { locate, readFile, writeFile } from './paths.ts';
import { isUntouched, type Place } from './place.ts';
import type { RunFolder } from './repository.ts';
import { type CommandResult, type RunOptions, runSandboxed } from './sandbox/sandbox.ts';
import { capture, type Undone } from './snapshots/capture.ts';
import { Checkout } from './snapshots/checkout.ts';
import { type Submodule, Submodules } from './snapshots/submodules.ts';

export type { CommandResult, RunOptions };

type Snapshot = { commit: string; undone: Undone[] };

type Notes = {
  /** The last commit restored or snapshotted, and its tree. */
  commit: string;
  tree: string;
  /** Where its line of snapshots began, which is the HEAD that agents see. */
  origin: string;
  submodules: Submodule[];
  /** Of the setup that last succeeded. */
  fingerprint?: string;
  /** A command that must leave no trace is running, or has left some. */
  spoiled?: boolean;
  /** Setup's changes to tracked files, which are on disk but in no snapshot. */
  overlay?: { before: string; after: string };
};

/** Where one agent works. It is a cache: any machine can make it again from a snapshot. */
export class Workspace {
  readonly dir: string;
  /** This workspace's own TMPDIR, outside the tree. */
  readonly tmpDir: string;
  readonly #run: RunFolder;
  readonly #root: string;
  readonly #place: Place;
  readonly #checkout: Checkout;
  readonly #submodules: Submodules;
  /** The worktree's git folder as the sandbox sees it. The bot never reads it. */
  readonly #shownGitDir: string;

  constructor(run: RunFolder, name: string) {
    const { clone, gitDir } = run;
    const id = `ws_${digest(`${run.root}\0${name}`)}`;
    this.#run = run;
    this.#root = join(run.root, id);
    this.#shownGitDir = join(gitDir, 'worktrees', id);
    this.dir = join(this.#root, 'tree');
    this.tmpDir = join(this.#root, 'tmp');
    const stateDir = join(this.#root, 'state');
    this.#place = {
      id,
      dir: this.dir,
      tmpDir: this.tmpDir,
      homeDir: join(this.#root, 'home'),
      stateDir,
      cacheDir: join(clone.dir, 'downloads'),
      readable: [gitDir, clone.objectsDir],
      records: run.rules.records,
    };
    this.#checkout = new Checkout({ dir: this.dir, stateDir: join(stateDir, 'git'), commonDir: gitDir, clone });
    this.#submodules = new Submodules(this.dir, join(stateDir, 'submodules'), clone);
  }

  /** Stores the files as a private commit. `touched` is given when only these paths can have changed. */
  snapshot(touched?: string[]): Promise<Snapshot> {
    return exclusive(this.#root, () => this.#snapshot(touched));
  }

  /** Ignored files, and what setup made, stay. */
  restore(commit: string): Promise<void> {
    return exclusive(this.#root, async () => {
      const notes = this.#savedNotes();
      const target = notes?.commit === commit ? notes : await this.#describe(commit);
      if (notes && !notes.spoiled && existsSync(this.dir)) {
        try {
          return await this.#restore({ ...target, fingerprint: notes.fingerprint, overlay: notes.overlay }, notes);
        } catch (error) {
          // Only trouble with the remote is not cured by starting again.
          if (error instanceof GitError && error.code !== 'failed') throw error;
        }
      }
      await this.#remove();
      await this.#restore({ ...target, fingerprint: undefined, overlay: undefined, spoiled: false }, undefined);
    });
  }

  run(command: string, options: RunOptions): Promise<CommandResult> {
    return runSandboxed(this.#place, command, options);
  }

  /** Runs a command that must sway no later one. Where its traces cannot be removed, `restore` starts anew. */
  runTraceless(command: string, options: RunOptions): Promise<CommandResult> {
    return exclusive(this.#root, async () => {
      const notes = this.#notes();
      const folders = [this.dir, this.tmpDir, this.#place.homeDir];
      const before = await takeInventory(folders);
      this.#note({ ...notes, spoiled: true });
      const result = await this.run(command, options);
      if (before && (await returnTo(before, folders))) this.#note(notes);
      return result;
    });
  }

  /** Whether it holds only what git put there: no command has run here, and no agent has written. */
  get untouched(): boolean {
    return isUntouched(this.#place);
  }

  /** Whether this fingerprint succeeded here, and what it made is still there. */
  async isSetUp(fingerprint: string): Promise<boolean> {
    const present = (path: string) => lstatSync(join(this.dir, path), { throwIfNoEntry: false });
    return this.#notes().fingerprint === fingerprint && this.#checkout.made.every(present);
  }

  setUp(setup: Setup, options: RunOptions): Promise<SetupResult> {
    return exclusive(this.#root, async () => {
      if (setup.commands.length === 0 || (await this.isSetUp(setup.fingerprint))) return { ok: true };

      // From a bare tree, whatever is new afterwards is setup's.
      const { commit } = await this.#snapshot();
      this.#note({ ...this.#notes(), fingerprint: undefined, overlay: undefined });
      await this.#checkout.reset(commit);
      await this.#clean();
      const result = await runSetup(this.#place, setup, options).finally(() => this.#keepSetup());
      if (result.ok) this.#note({ ...this.#notes(), fingerprint: setup.fingerprint });
      return result;
    });
  }

  /** Removes ignored and untracked files, except what setup made. */
  clean(): Promise<void> {
    return exclusive(this.#root, () => this.#clean());
  }

  remove(): Promise<void> {
    return exclusive(this.#root, () => this.#remove());
  }

  locate(path: string): Promise<{ absolute: string; relative: string }> {
    return locate(this.#place, path);
  }

  readFile(path: string, maxBytes: number): Promise<Uint8Array> {
    return readFile(this.#place, path, maxBytes);
  }

  writeFile(path: string, content: Uint8Array | string): Promise<void> {
    return writeFile(this.#place, path, content);
  }

  async #snapshot(touched?: string[]): Promise<Snapshot> {
    const { git, clone, packs, rules } = this.#run;
    const notes = this.#notes();
    if (touched?.length === 0) return { commit: notes.commit, undone: [] };
    const inSubmodules = await this.#submodules.undoChanges(notes.submodules);
    const captured = await capture(this.#checkout, { records: rules.records, origin: notes.origin, written: touched });
    const undone = [...inSubmodules, ...captured.undone];
    if (!captured.tree) return { commit: notes.commit, undone };

    const record = (tree: string) => privateCommit(git, tree, [notes.commit], `Snapshot of ${notes.origin}`);
    const { overlay } = notes;
    const onDisk = await record(captured.tree);
    const tree = overlay
      ? await readTreeId(git, await this.#shift({ from: overlay.after, to: overlay.before, onto: onDisk }))
      : captured.tree;
    const changed = tree !== notes.tree;
    const commit = !changed ? notes.commit : overlay ? await record(tree) : onDisk;
    if (changed) {
      const lfs = this.#checkout.usesLfs ? await clone.lfs.changed(git, notes.commit, commit) : undefined;
      await packs.save([commit], { parents: [notes.commit], lfs });
      this.#note({ ...notes, commit, tree });
    }
    this.#checkout.head = overlay ? onDisk : commit;
    return { commit, undone };
  }

  async #describe(commit: string): Promise<Notes> {
    const [message, tree, submodules] = await Promise.all([
      privateMessage(this.#run.git, commit),
      readTreeId(this.#run.git, commit),
      this.#submodules.find(this.#run.git, commit),
    ]);
    return { commit, tree, submodules, origin: /^Snapshot of (\w{40})/.exec(message ?? '')?.[1] ?? commit };
  }

  async #restore(target: Notes, previous: Notes | undefined): Promise<void> {
    const { commit, overlay, origin, submodules } = target;
    for (const folder of [this.tmpDir, this.#place.homeDir]) mkdirSync(folder, { recursive: true });
    await this.#submodules.removeStale(previous?.submodules ?? [], submodules);
    const onDisk = overlay ? await this.#shift({ from: overlay.before, to: overlay.after, onto: commit }) : commit;
    await this.#checkout.reset(onDisk);
    await this.#submodules.restore(submodules);
    if (readNote(join(this.#shownGitDir, 'HEAD')) !== origin) await this.#show(origin, onDisk);
    this.#note(target);
  }

  /** Makes `git status` and `git diff` in the sandbox show the agent's work, whatever the snapshots. */
  async #show(origin: string, onDisk: string): Promise<void> {
    const index = join(this.#shownGitDir, 'index');
    await removeFolder(this.#shownGitDir);
    writeNote(join(this.#shownGitDir, 'commondir'), '../..\n');
    writeNote(join(this.#shownGitDir, 'gitdir'), `${join(this.dir, '.git')}\n`);
    cpSync(this.#checkout.indexFile, index, { preserveTimestamps: true });
    if (origin !== onDisk) {
      await this.#checkout.git(['read-tree', '--reset', '-i', origin], { env: { GIT_INDEX_FILE: index } });
    }
    // Git compares the content of files as new as the index, and in the sandbox would compare it with a pointer.
    if (this.#checkout.usesLfs) utimesSync(index, new Date(), new Date(Date.now() + 1000));
    // Renaming writes nothing through a link that may have been left in the tree.
    const pointer = join(this.#root, 'pointer');
    writeNote(pointer, `gitdir: ${this.#shownGitDir}\n`);
    renameSync(pointer, join(this.dir, '.git'));
    writeNote(join(this.#shownGitDir, 'HEAD'), origin);
  }

  async #keepSetup(): Promise<void> {
    const notes = this.#notes();
    await this.#submodules.keepSetup(notes.submodules);
    await this.#checkout.keepUntracked();
    const { tree } = await capture(this.#checkout, { records: this.#place.records, origin: notes.origin });
    if (!tree) return;
    const after = await privateCommit(this.#run.git, tree, [notes.commit], 'Setup');
    this.#note({ ...notes, overlay: { before: notes.commit, after } });
    this.#checkout.head = after;
  }

  /** Adds setup's changes to a commit, or takes them out. Where they clash with it, its own file stands. */
  async #shift(change: Replay): Promise<string> {
    if (change.from === change.onto) return change.to;
    const { tree, conflicts } = await mergeFrom(this.#run.git, change);
    const writes = conflicts.map(({ path, current }) => current ?? { path });
    return writeCommit(this.#run.git, { tree, parents: [change.onto], writes, message: 'Setup' });
  }

  async #clean(): Promise<void> {
    await this.#submodules.clean(this.#notes().submodules);
    await this.#checkout.clean('ignored too');
  }

  /** The rename comes first, so that a crash leaves no part of a workspace under its name. */
  async #remove(): Promise<void> {
    const trash = join(this.#run.root, `removed-${basename(this.#root)}`);
    await removeFolder(trash);
    rmSync(this.#shownGitDir, { recursive: true, force: true });
    if (existsSync(this.#root)) renameSync(this.#root, trash);
    await removeFolder(trash);
  }

  /** Read from disk each time, since two objects can stand for one workspace. */
  #savedNotes(): Notes | undefined {
    const text = readNote(join(this.#place.stateDir, 'notes.json'));
    return text ? JSON.parse(text) : undefined;
  }

  #notes(): Notes {
    const notes = this.#savedNotes();
    if (!notes) throw new GitError('failed', 'The workspace was removed while it was in use. Retry.');
    return notes;
  }

  #note(notes: Notes): void {
    writeNote(join(this.#place.stateDir, 'notes.json'), JSON.stringify(notes));
  }
}
