// Picks a run up from its records in git alone, when the database does not know it.

import { z } from 'zod';
import { graphProblem } from '../../pipeline/graph.ts';
import { STAGES, type TeamState, teamStateSchema } from '../../pipeline/state.ts';
import { cancel, resume } from '../../pipeline/transition.ts';
import { slug } from '../../plan/location.ts';
import { parsePrd, parseTaskPlan } from '../../plan/run-files.ts';
import { getRun, type Pipeline } from '../../store/runs.ts';
import type { Clone } from '../../workspace/git/clone.ts';
import { type Engine, sourceOf } from '../engine.ts';
import { Refusal } from '../errors.ts';
import { inherit, type RecordFiles, readRecords } from '../push/run-records.ts';
import { agentNamed } from '../repository/crew.ts';
import { type Files, readText } from '../repository/files.ts';
import {
  handoffsFolder,
  RECORDS_BRANCH,
  requestPath,
  runFile,
  runPlace,
  statePath,
} from '../repository/starting-point.ts';
import { newPipeline } from '../stages/flow.ts';
import { asHeading } from '../titles.ts';
import { type Caller, type Draft, drafting, type Prepared, refusing } from './draft.ts';
import { checkRoom } from './room.ts';

const requestSchema = z.object({ base: z.string(), agent: z.string().optional() });

const damaged = (path: string, branch: string) =>
  new Refusal(`${path} is missing from ${branch}, or damaged. Start a new run.`);

type Found = { branch: string; files: Files; records: RecordFiles };

/** The records branch comes first. A run of version 0.1 has its records on its code branch. */
async function findRecords(clone: Clone, heads: Map<string, string>, id: string): Promise<Found> {
  const branches = /^r[a-z0-9]+$/.test(id) ? [RECORDS_BRANCH, codeBranchOf(heads, id)] : [];
  for (const branch of branches) {
    const tip = branch && heads.get(branch);
    const records = tip && (await readRecords(clone, tip, id));
    if (!records || records.size === 0) continue;
    return { branch, records, files: { paths: [...records.keys()], read: async (path) => records.get(path) } };
  }
  throw new Refusal(
    `There is no run ${id} in this channel, no records of it on ${RECORDS_BRANCH}, and no branch team/${id}-… to pick it up from.`,
  );
}

const codeBranchOf = (heads: Map<string, string>, id: string) =>
  [...heads.keys()].find((name) => name.startsWith(`team/${id}-`));

export function prepareRecovery(engine: Engine, by: Caller, id: string): Promise<Prepared> {
  return refusing(engine, async () => {
    await checkRoom(engine);
    if (await getRun(engine.store.db, id)) throw new Refusal(`${id} has been picked up already.`);
    const { clone } = sourceOf(engine, by.repository);
    const { heads } = await clone.fetch();
    const found = await findRecords(clone, heads, id);
    const asked = requestSchema.safeParse(parseJson(await readText(found.files, requestPath(id))));
    if (!asked.success) throw damaged(requestPath(id), found.branch);
    const stored = teamStateSchema.safeParse(parseJson(await readText(found.files, statePath(id))));
    if (!stored.success) throw damaged(statePath(id), found.branch);
    // The usual base may have been renamed since. The graph's card shows which one the run has.
    const base = heads.has(asked.data.base) ? asked.data.base : undefined;
    const branch = codeBranchOf(heads, id) ?? `team/${id}-${slug(stored.data.task)}`;
    const place = await runPlace(engine, by.repository, id, { branch, base });
    return drafting(engine, { id, repository: by.repository, place }, async (draft) => {
      const flow = await readPipeline(draft, found, { id, by, stored: stored.data });
      const { task, agent_count: workers } = flow.team;
      const agent = asked.data.agent && agentNamed(draft.crew, asked.data.agent).name;
      return draft.open(by, {
        request: { kind: 'run', task, workers, agent, base, autoApprove: false },
        title: asHeading(task),
        flow,
        records: inherit(found.records),
      });
    });
  });
}

/** Records are no proof of approval, so the run enters at team-plan and its graph is shown again. */
async function readPipeline(
  { crew }: Draft,
  { files, branch }: Found,
  { id, by, stored }: { id: string; by: Caller; stored: TeamState },
): Promise<Pipeline> {
  const why = { reason: `Picked up from its branch by ${by.requester.name}`, at: new Date().toISOString() };
  const cancelled = cancel(stored, { ...why, discard: false });
  const resumed = cancelled.ok ? resume(cancelled.state, 'team-plan', why) : cancelled;
  if (!resumed.ok)
    throw new Refusal(`${id} cannot be resumed. ${resumed.reason.replace(/, so there is nothing to cancel/, '')}`);

  const [planPath, prdPath] = [runFile(id, 'task_plan.md'), runFile(id, 'prd.md')];
  const [plan, prd] = await Promise.all([readText(files, planPath), readText(files, prdPath)]);
  const tasks = plan === undefined ? [] : parseTaskPlan(plan);
  const problem = plan !== undefined && graphProblem(tasks, [...crew.agents.keys()]);
  if (problem) throw new Refusal(`${planPath} is not a runnable graph. ${problem} Fix it on ${branch}, then resume.`);
  const artifacts = {
    plan_path: plan ? planPath : null,
    prd_path: plan && prd ? prdPath : null,
    verify_report_path: null,
  };
  const stage = (path: string) => STAGES.findIndex((name) => path.includes(name));
  return {
    // No code is pushed before a run ends, so every task and every fix round is still to come.
    ...newPipeline({ ...resumed.state, artifacts, fix_loop: { ...resumed.state.fix_loop, attempt: 0 } }),
    tasks,
    acceptance: prd ? parsePrd(prd).acceptance : [],
    handoffs: files.paths.filter((path) => path.startsWith(handoffsFolder(id))).sort((a, b) => stage(a) - stage(b)),
  };
}

function parseJson(text = ''): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
