import { initialState } from '../../pipeline/state.ts';
import { slug } from '../../plan/location.ts';
import type { Phase } from '../../plan/plan.ts';
import { selectPhases } from '../../plan/resolve.ts';
import type { Request } from '../../store/runs.ts';
import { warnOfDuplicates } from '../dispatch/in-progress.ts';
import { propose } from '../dispatch/propose.ts';
import { planDraft } from '../dispatch/specs.ts';
import { type Engine, sourceOf } from '../engine.ts';
import { Refusal } from '../errors.ts';
import { agentNamed } from '../repository/crew.ts';
import { findPlan, readPhases } from '../repository/plan.ts';
import { planPlace, runPlace } from '../repository/starting-point.ts';
import { newPipeline } from '../stages/flow.ts';
import { LATER_AGENTS } from '../stages/prd.ts';
import { asHeading, phasesHeading } from '../titles.ts';
import { type Caller, drafting, newRunId, type Prepared, refusing, UnknownPhase } from './draft.ts';
import { prepareFollowUp } from './follow-up.ts';
import { checkRoom } from './room.ts';

const MAX_PHASES_A_CARD = 50;

type Asked<Kind> = Extract<Request, { kind: Kind }>;

export function prepareRun(engine: Engine, by: Caller, request: Request): Promise<Prepared> {
  return refusing(engine, async () => {
    await checkRoom(engine);
    const id = await newRunId(engine);
    if (request.kind === 'run') return preparePipeline(engine, by, id, request);
    if (request.kind === 'follow-up') return prepareFollowUp(engine, by, id, request);
    if (request.kind === 'draft-plan') return preparePlanDraft(engine, by, id, request);
    return preparePhases(engine, by, id, request);
  });
}

async function preparePhases(engine: Engine, by: Caller, id: string, request: Asked<'dispatch'>) {
  const place = await planPlace(engine, by.repository, request);
  return drafting(engine, { id, repository: by.repository, place }, async ({ files, crew, checks, open }) => {
    const plan = await readPhases(files, request.plan);
    const selected = selectPhases(plan.phases, request.query, plan.isDone);
    if (!selected.ok) throw new UnknownPhase(selected.reason, selected.candidates);
    if (selected.phases.length > MAX_PHASES_A_CARD) {
      throw new Refusal(
        `That is ${selected.phases.length} phases, and one card takes ${MAX_PHASES_A_CARD}. Give a range.`,
      );
    }
    const options = {
      agents: crew,
      agent: request.agent,
      repositoryChecks: checks,
      budget: engine.settings.budget,
      servers: sourceOf(engine, by.repository).settings.mcp,
    };
    const proposals = selected.phases.map((phase) => {
      // No phase is warned of the others on its card, which run in their right order.
      const isDone = (other: Phase) => plan.isDone(other) || (other !== phase && selected.phases.includes(other));
      return propose({ ...plan, isDone }, phase, options);
    });
    const { planPath, progressPath } = plan;
    const where = { repository: by.repository, branch: place.branch, planPath };
    return open(by, {
      request,
      title: phasesHeading(request, proposals),
      // Settled as the run is stored, so that of two commands at the same moment the second is warned.
      flow: async (db) => ({ kind: 'phases', proposals: await warnOfDuplicates(db, where, proposals), current: 0 }),
      place: { ...place, planPath, progressPath, records: [...new Set([...place.records, planPath, progressPath])] },
    });
  });
}

async function preparePlanDraft(engine: Engine, by: Caller, id: string, request: Asked<'draft-plan'>) {
  const shared = await planPlace(engine, by.repository, request);
  // Here the plan is the work itself, and goes through `before_commit` like code.
  const place = { ...shared, records: shared.records.filter((path) => path !== shared.planPath) };
  return drafting(engine, { id, repository: by.repository, place }, async ({ files, open }) => {
    const existing = await findPlan(files);
    if (existing.ok) throw new Refusal(`There is a plan by now, ${existing.planPath}. Dispatch one of its phases.`);
    const proposals = [{ ...planDraft(engine, request.goal, place.planPath), drafts: 'plan' as const }];
    const flow = { kind: 'phases' as const, proposals, current: 0 };
    return open(by, { request, title: phasesHeading(request, proposals), flow });
  });
}

async function preparePipeline(engine: Engine, by: Caller, id: string, request: Asked<'run'>) {
  const branch = `team/${id}-${slug(request.task)}`;
  const place = await runPlace(engine, by.repository, id, { branch, base: request.base });
  return drafting(engine, { id, repository: by.repository, place }, async ({ crew, open }) => {
    // The definitions are fixed when a run starts, so one that is broken could not be mended later.
    for (const name of ['explore', 'planner', 'analyst', ...LATER_AGENTS]) agentNamed(crew, name);
    const agent = request.agent && agentNamed(crew, request.agent).name;
    const at = new Date().toISOString();
    const flow = newPipeline(initialState({ teamName: id, task: request.task, agentCount: request.workers, at }));
    return open(by, { request: { ...request, agent }, title: asHeading(request.task), flow });
  });
}
