import { type InProgress, phasesInProgress, workOn } from '../dispatch/in-progress.ts';
import type { Engine } from '../engine.ts';
import { type Plan, readPhases } from '../repository/plan.ts';
import { planPlace } from '../repository/starting-point.ts';
import { drafting, newRunId, refusing } from './draft.ts';

type ListedPhase = {
  id: string;
  title: string;
  state: ReturnType<Plan['stateOf']> | InProgress['state'];
  runId?: string;
  doubtful?: boolean;
};

async function lookAt(engine: Engine, repository: string, at: { plan?: string; base?: string }) {
  return { id: await newRunId(engine), repository, place: await planPlace(engine, repository, at) };
}

export function listPhases(engine: Engine, repository: string, at: { plan?: string; base?: string }) {
  return refusing(engine, async () => {
    const look = await lookAt(engine, repository, at);
    return drafting(engine, look, async ({ files }) => {
      const { planPath, phases, stateOf, recorded } = await readPhases(files, at.plan);
      const open = await phasesInProgress(engine.store.db, { repository, branch: look.place.branch, planPath });
      const listed = phases.map((phase): ListedPhase => {
        const { fingerprint, doubtful } = recorded.get(phase) ?? {};
        const runs = workOn(open, phase.id, fingerprint);
        const run = runs.find(({ state }) => state === 'running') ?? runs[0];
        return { id: phase.id, title: phase.title, state: run?.state ?? stateOf(phase), runId: run?.runId, doubtful };
      });
      return { ok: true as const, planPath, phases: listed };
    });
  });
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
