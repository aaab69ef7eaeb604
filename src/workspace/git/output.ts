export type GitOutput = { code: number; stalled: boolean; stdout: Buffer; stderr: string };
