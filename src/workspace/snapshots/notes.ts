// What the bot knows of a workspace on disk. Without notes, or with ones that it cannot read, the workspace is made anew.
import { z } from 'zod';
import { readStateFile } from '../fs/folders.ts';
import { setupChangesSchema } from './setup-changes.ts';

const paths = z.array(z.string());

const notesSchema = z.object({
  /** The last commit restored or snapshotted, and its tree. */
  commit: z.string(),
  tree: z.string(),
  /** Where its line of snapshots began, which is the HEAD that agents see. */
  origin: z.string(),
  submodules: z.array(z.object({ path: z.string(), pinned: z.string(), url: z.string().optional() })),
  /** Names the inputs of the setup that it has had. */
  setupKey: z.string().optional(),
  setupChanges: setupChangesSchema,
  byProductRules: paths,
  agentRules: paths,
  staged: z.object({ added: paths, removed: paths }),
});

export type Notes = z.infer<typeof notesSchema>;

export const readNotes = (file: string): Notes | undefined =>
  notesSchema.safeParse(JSON.parse(readStateFile(file) || '{}')).data;
