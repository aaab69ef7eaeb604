import type { Engine } from '../engine.ts';
import { readPhases } from '../repository/plan.ts';
import { planPlace } from '../repository/starting-point.ts';
import { drafting, newRunId, refusing } from './draft.ts';

async function lookAt(engine: Engine, repository: string, at: { plan?: string; base?: string }) {
  return { id: await newRunId(engine), repository, place: await planPlace(engine, repository, at) };
}

export function listPhases(engine: Engine, repository: string, at: { plan?: string; base?: string }) {
  return refusing(engine, async () =>
    drafting(engine, await lookAt(engine, repository, at), async ({ files }) => {
      const { planPath, phases, stateOf } = await readPhases(files, at.plan);
      const listed = phases.map((phase) => ({ id: phase.id, title: phase.title, state: stateOf(phase) }));
      return { ok: true as const, planPath, phases: listed };
    }),
  );
}

export function listAgents(engine: Engine, repository: string) {
  return refusing(engine, async () =>
    drafting(engine, await lookAt(engine, repository, {}), async ({ crew }) => ({
      ok: true as const,
      agents: [...crew.agents.values()],
      broken: crew.broken,
    })),
  );
}
