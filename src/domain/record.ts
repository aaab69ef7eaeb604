import { z } from 'zod';
import type { ProgressRecord } from '../plan/progress.ts';
import { returnStatusSchema } from './outcome.ts';

const strings = z.string().array();
const partSchema = z.object({ title: z.string(), lines: strings });

const resultSchema = z.object({
  phaseId: z.string(),
  fingerprint: z.string().optional(),
  agent: z.string(),
  status: returnStatusSchema,
  wallSeconds: z.number(),
  toolCalls: z.number(),
  summary: z.string(),
  artifacts: strings,
  openQuestions: strings,
  nextPhaseHint: z.string(),
  parts: partSchema.array(),
});

const progressRecordSchema: z.ZodType<ProgressRecord> = z.union([
  z.object({ key: z.string(), result: resultSchema }),
  z.object({ key: z.string(), entryKey: z.string(), part: partSchema }),
]);

/**
 * Something that the bot writes into the repository: a whole file, or an addition to the run's progress.md. An
 * `inherited` file is an earlier run's, and never replaces the one on the remote.
 */
export const runRecordSchema = z.union([
  z.object({ key: z.string(), path: z.string(), text: z.string(), inherited: z.literal(true).optional() }),
  progressRecordSchema,
]);
export type RunRecord = z.infer<typeof runRecordSchema>;
