import { groupById } from './marker.ts';
import type { Phase } from './plan.ts';

export type PhaseIndex = ReturnType<typeof indexPhases>;

const ROMAN = 'i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx'.split(' ');

/** How a plan's phases relate, looked up in constant time. */
export function indexPhases(phases: Phase[]) {
  const byId = groupById(phases);
  const byLine = new Map(phases.map((phase) => [phase.line, { phase, parts: [] as Phase[] }]));
  for (const phase of phases) byLine.get(phase.parentLine ?? 0)?.parts.push(phase);

  const partsOf = (phase: Phase): Phase[] => byLine.get(phase.line)?.parts ?? [];
  /** The phase, and each that it is a part of. */
  const lineage = (phase: Phase): Phase[] => {
    const parent = byLine.get(phase.parentLine ?? 0)?.phase;
    return parent ? [phase, ...lineage(parent)] : [phase];
  };
  /** What is left to do of a phase: all of it, or its open parts once one of them is done. */
  const remainingOf = (phase: Phase, isDone: (phase: Phase) => boolean): Phase[] => {
    if (isDone(phase)) return [];
    return partsOf(phase).some(isDone) ? partsOf(phase).flatMap((part) => remainingOf(part, isDone)) : [phase];
  };
  const withId = (id: string): Phase[] => {
    // A lone "Phase I" may be a letter, so a number means a numeral only in a plan that has a Phase II.
    const numeral = /^\d+$/.test(id) && byId.has('ii') ? ROMAN[Number(id) - 1] : undefined;
    return byId.get(id.toLowerCase()) ?? byId.get(numeral ?? '') ?? [];
  };
  return { partsOf, lineage, remainingOf, withId };
}
