import type { Clone } from '../git/clone.ts';
import type { Git } from '../git/git.ts';
import type { RecordRules } from '../git/start.ts';
import type { Packs } from './packs.ts';

/** A run's private git folder, which borrows the clone's objects. */
export type RunGit = { root: string; gitDir: string; git: Git; clone: Clone; packs: Packs; rules: RecordRules };
