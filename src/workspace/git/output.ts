export type GitOutput = { code: number; stalled: boolean; stdout: Buffer; stderr: string };

export const failedToRun = (cause: unknown): GitOutput => ({
  code: -1,
  stalled: false,
  stdout: Buffer.alloc(0),
  stderr: String(cause),
});
