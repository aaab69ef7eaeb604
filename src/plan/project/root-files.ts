export type Commands = { setup: string[]; checks: string[] };

/** A repository, of which only the files in `PROJECT_FILES` can be read. */
export type Project = { text: (file: string) => string; has: (file: string) => boolean; paths: string[] };

export const NO_COMMANDS: Commands = { setup: [], checks: [] };
