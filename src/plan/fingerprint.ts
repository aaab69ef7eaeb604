import { createHash } from 'node:crypto';
import type { Phase } from './plan.ts';

const words = (text: string) => text.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];

/**
 * Distinguishes a phase from one that later reuses its number. It covers the plan's title and what the phase asks, and
 * leaves out its number, ticks, status and formatting.
 */
export function fingerprints(planText: string, phases: Phase[]): Map<Phase, string> {
  const lines = planText.split(/\r\n|\r|\n/, Math.min(...phases.map(({ line }) => line - 1), 50));
  const planTitle = lines.find((line) => line.startsWith('# ')) ?? '';
  return new Map(
    phases.map((phase) => {
      const asked = [
        planTitle,
        phase.title,
        ...phase.steps.map(({ text }) => text),
        ...(phase.labelled.criteria ?? []),
      ];
      return [phase, createHash('sha256').update(asked.flatMap(words).join(' ')).digest('hex').slice(0, 12)];
    }),
  );
}
