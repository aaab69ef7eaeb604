// A workspace's files as the bot sees them: through its own git folder, less what setup made.
import { join } from 'node:path';
import { writeStateFile } from '../fs/folders.ts';
import { statEntry, toRaw } from '../fs/no-follow.ts';
import { privateCommit, privateMessage } from '../git/commits.ts';
import { GitError } from '../git/errors.ts';
import { isInPaths } from '../git/path-list.ts';
import { describeObjects, readTreeId, treePath } from '../git/reader.ts';
import { capture, type RevertedFile } from './capture.ts';
import { Checkout, type Writers } from './checkout.ts';
import { byProductRules, forcedFiles, type Staged, writtenInto } from './ignored.ts';
import { type Notes, readNotes } from './notes.ts';
import type { RunGit } from './run-git.ts';
import {
  findSetupChanges,
  hiddenPaths,
  NO_CHANGES,
  reapply,
  type SetupChanges,
  saveModified,
  withoutAdopted,
} from './setup-changes.ts';
import { Submodules } from './submodules.ts';

/** `ignored` are those of the written and claimed files that git ignores, so that the commit lacks them. */
export type Snapshot = { commit: string; undone: RevertedFile[]; ignored: string[] };

const same = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);

export class WorkTree {
  readonly checkout: Checkout;
  readonly notesFile: string;
  readonly #run: RunGit;
  readonly #submodules: Submodules;
  readonly #changedDir: string;
  /** Written when what setup made is in place. */
  readonly #setupMark: string;
  #rulesChanged = false;

  constructor(run: RunGit, { files, stateDir }: { files: string; stateDir: string }, writers: Writers) {
    const { clone, gitDir } = run;
    const dir = join(files, 'tree');
    this.#run = run;
    this.#changedDir = join(files, 'changed');
    this.#setupMark = join(stateDir, 'setup-done');
    this.notesFile = join(stateDir, 'notes.json');
    this.checkout = new Checkout({ dir, stateDir: join(stateDir, 'git'), commonDir: gitDir, clone, writers });
    this.#submodules = new Submodules(dir, join(stateDir, 'submodules'), clone, writers);
  }

  /** Read from disk each time, since two objects can stand for one workspace. */
  savedNotes(): Notes | undefined {
    return readNotes(this.notesFile);
  }

  notes(): Notes {
    const notes = this.savedNotes();
    if (!notes) throw new GitError('failed', 'The workspace was removed while it was in use. Retry.');
    return notes;
  }

  get setupFiles(): string[] {
    return hiddenPaths(this.notes().setupChanges);
  }

  /** Checks the commit out, over what `setup` has built if that is in place. */
  async create(commit: string, setup?: { key: string; changes: SetupChanges }): Promise<void> {
    const [target] = await Promise.all([this.#describe(commit), this.checkout.reset(commit)]);
    await this.#submodules.restore(target.submodules);
    const setupChanges = setup ? await reapply(setup.changes, this.checkout, this.#changedDir) : NO_CHANGES;
    if (setup) await this.#submodules.keepSetup(target.submodules);
    if (setup) writeStateFile(this.#setupMark, '');
    const notes = {
      ...target,
      setupKey: setup?.key,
      setupChanges,
      byProductRules: await byProductRules(this.checkout),
    };
    await this.#saveRestored({ ...notes, agentRules: [] });
  }

  /** False if the files were those of the commit already. */
  async restore(commit: string): Promise<boolean> {
    const notes = this.notes();
    const target = notes.commit === commit ? notes : { ...notes, ...(await this.#describe(commit)) };
    await this.#submodules.removeStale(notes.submodules, target.submodules);
    const wasReset = await this.checkout.reset(commit);
    await this.#submodules.restore(target.submodules);
    if (!wasReset && target === notes) return false;
    const changes = { ...notes.setupChanges, inSubmodules: [] };
    await this.#saveRestored({ ...target, setupChanges: await reapply(changes, this.checkout, this.#changedDir) });
    return true;
  }

  async snapshot(only: string[] | undefined, claimed: string[]): Promise<Snapshot> {
    const { git, clone, packs, rules } = this.#run;
    const named = [...(only ?? []), ...claimed].filter((path) => treePath(path) === path);
    const written = only && [...only, ...this.setupFiles.filter((path) => claimed.includes(path))];
    const notes = this.#adopt(named, !written);
    if (written?.length === 0) {
      return { commit: notes.commit, undone: [], ignored: await this.#absentFrom(notes.commit, named) };
    }
    const inSubmodules = await this.#submodules.undoChanges(notes.submodules);
    const { origin, staged } = notes;
    const options = { records: rules.records, origin, written, staged, rulesChanged: this.#rulesChanged };
    const { tree = notes.tree, ...captured } = await capture(this.checkout, options);
    let { commit } = notes;
    if (tree !== notes.tree) {
      commit = await privateCommit(git, tree, [notes.commit], `Snapshot of ${origin}`);
      const lfs = this.checkout.usesLfs ? await clone.lfs.changed(git, notes.commit, commit) : undefined;
      await packs.save([commit], { parents: [notes.commit], lfs });
      writeStateFile(this.notesFile, JSON.stringify({ ...notes, commit, tree }));
      this.checkout.head = commit;
    }
    this.#rulesChanged = false;
    const strays = written ? [] : await writtenInto(this.checkout.dir, notes.setupChanges.folders, this.#setupMark);
    const ignored = await this.#absentFrom(commit, [...named, ...strays]);
    return { commit, undone: [...inSubmodules, ...captured.undone], ignored };
  }

  /** Takes over what the agent has told its own git, for the next snapshot. */
  follow(staged: Staged | undefined, agentRules: string[]): void {
    const notes = this.notes();
    const next = { ...notes, staged: staged ?? notes.staged, agentRules };
    if (same(next, notes)) return;
    this.#rulesChanged = true;
    this.#save(next);
  }

  /**
   * Counts what differs from the last snapshot as setup's. A second setup runs on an agent's work, so a tracked file
   * that only it changes is generated from that work, and is a part of it.
   */
  async noteSetup(setupKey: string | undefined): Promise<void> {
    const notes = this.notes();
    this.#save({ ...notes, setupChanges: NO_CHANGES });
    const [found, inSubmodules] = await Promise.all([
      findSetupChanges(this.checkout),
      this.#submodules.differences(notes.submodules),
    ]);
    const before = new Set(notes.setupChanges.modified.map(({ path }) => path));
    const modified = found.modified.filter(({ path }) => notes.setupKey === undefined || before.has(path));
    const setupChanges = { ...found, modified, inSubmodules: inSubmodules.modified };
    await saveModified(setupChanges, this.checkout.dir, this.#changedDir);
    await this.#submodules.keepSetup(notes.submodules);
    writeStateFile(this.#setupMark, '');
    this.#save({ ...notes, setupChanges, setupKey: setupKey ?? notes.setupKey });
  }

  /** Ignored files too, and those in submodules. */
  async untracked(): Promise<string[]> {
    const { untracked } = await this.#submodules.differences(this.notes().submodules);
    return [...(await this.checkout.untracked()), ...untracked].map((path) => path.replace(/\/$/, ''));
  }

  #adopt(named: string[], scan: boolean): Notes {
    const notes = this.notes();
    const setupChanges = withoutAdopted(notes.setupChanges, this.checkout.dir, [...named, ...notes.staged.added], scan);
    if (!same(setupChanges, notes.setupChanges)) this.#save({ ...notes, setupChanges });
    return { ...notes, setupChanges };
  }

  async #absentFrom(commit: string, paths: string[]): Promise<string[]> {
    const isFile = (path: string) => statEntry(this.checkout.dir, toRaw(path))?.isFile();
    const inSubmodules = this.notes().submodules.map(({ path }) => `${path}/`);
    const files = [...new Set(paths)].filter((path) => isFile(path) && !isInPaths(path, inSubmodules));
    const answers = await Promise.all(files.map((path) => describeObjects(this.#run.git, [`${commit}:${path}`])));
    return files.filter((_, index) => answers[index]?.length === 0);
  }

  async #describe(commit: string): Promise<Pick<Notes, 'commit' | 'tree' | 'origin' | 'submodules'>> {
    const [message, tree, submodules] = await Promise.all([
      privateMessage(this.#run.git, commit),
      readTreeId(this.#run.git, commit),
      this.#submodules.find(this.#run.git, commit),
    ]);
    return { commit, tree, submodules, origin: /^Snapshot of (\w{40})/.exec(message ?? '')?.[1] ?? commit };
  }

  async #saveRestored(notes: Omit<Notes, 'staged'>): Promise<void> {
    this.checkout.hide(hiddenPaths(notes.setupChanges), [...notes.byProductRules, ...notes.agentRules]);
    const added = notes.commit === notes.origin ? [] : await forcedFiles(this.checkout, notes.origin);
    writeStateFile(this.notesFile, JSON.stringify({ ...notes, staged: { added, removed: [] } } satisfies Notes));
  }

  #save(notes: Notes): void {
    this.checkout.hide(hiddenPaths(notes.setupChanges), [...notes.byProductRules, ...notes.agentRules]);
    writeStateFile(this.notesFile, JSON.stringify(notes));
  }
}
