// More work on an earlier run's branch: a new run of one phase, which asks at the same checkpoints as any other.
import { checkCommands, checkLine, normaliseCriterion } from '../../plan/checks.ts';
import { oneLine, shorten } from '../../plan/format.ts';
import { makeSpec } from '../../plan/spec.ts';
import { unique } from '../../plan/unique.ts';
import { type Dispatch, dispatchesOf } from '../../store/dispatches.ts';
import { countFollowUps, type FollowUp, getRun, type Run } from '../../store/runs.ts';
import type { Db } from '../../store/schema.ts';
import type { Proposal } from '../../store/work.ts';
import { defaultTools } from '../dispatch/mcp-tools.ts';
import { type Engine, sourceOf } from '../engine.ts';
import { Refusal } from '../errors.ts';
import { inherit, type RecordFiles, readRecords, recordsOwner } from '../push/run-records.ts';
import { withCurrentBase } from '../repository/base-branch.ts';
import { RECORDS_BRANCH } from '../repository/starting-point.ts';
import { phasesHeading } from '../titles.ts';
import { type Caller, type Draft, drafting, type Prepared } from './draft.ts';

const MAX_GOAL_CHARS = 500;
const MAX_NOTES_CHARS = 200_000;

type Earlier = { run: Run; dispatches: Dispatch[]; records: RecordFiles };

export async function prepareFollowUp(engine: Engine, by: Caller, id: string, asked: FollowUp): Promise<Prepared> {
  const { db } = engine.store;
  const run = await getRun(db, asked.of);
  if (run?.channel !== by.channel) throw new Refusal(`This channel has no run ${asked.of} to follow up on.`);
  const {
    repository,
    branch,
    baseBranch: base,
    planPath,
    progressPath,
    records,
    request: before,
  } = (await withCurrentBase(engine, run)).origin;
  // Follow-ups of follow-ups are numbered under the run that began it all.
  const request = { ...tidied(engine, asked), base: before.base, of: before.kind === 'follow-up' ? before.of : run.id };
  const { clone } = sourceOf(engine, repository);
  const fetched = await clone.fetch();
  const [owner, tip] = [recordsOwner(run), fetched.heads.get(RECORDS_BRANCH)];
  const inherited = owner && tip ? await readRecords(clone, tip, owner) : new Map();
  const earlier = { run, dispatches: await dispatchesOf(db, run.id), records: inherited };
  const place = { branch, base, planPath, progressPath, records, fetched };
  return drafting(engine, { id, repository, place, request }, async (draft) => {
    const proposal = proposeFollowUp(engine, draft, earlier, request);
    const flow = async (db: Db) => {
      const phase_id = `${proposal.spec.phase_id}-${(await countFollowUps(db, run.channel, request.of)) + 1}`;
      return {
        kind: 'phases' as const,
        proposals: [{ ...proposal, spec: { ...proposal.spec, phase_id } }],
        current: 0,
      };
    };
    const title = phasesHeading(request, [proposal]);
    return draft.open(by, { request, title, flow, records: inherit(inherited) });
  });
}

/** A goal is one sentence, so a longer request becomes a note as well. */
function tidied({ settings: { redact } }: Engine, asked: FollowUp): FollowUp {
  const whole = oneLine(redact(asked.goal));
  if (!whole) throw new Refusal('A follow-up needs a goal. Say what should change.');
  const goal = shorten(whole, MAX_GOAL_CHARS);
  const given = goal === whole ? asked.notes : [{ title: 'The request, in full', text: asked.goal }, ...asked.notes];
  if (given.reduce((sum, { title, text }) => sum + title.length + text.length, 0) > MAX_NOTES_CHARS) {
    throw new Refusal(`A follow-up's inputs may have ${MAX_NOTES_CHARS} characters. Put the rest in the repository.`);
  }
  const notes = given.map(({ title, text }) => ({ title: oneLine(redact(title)), text: redact(text) }));
  return { ...asked, goal, notes, doneWhen: asked.doneWhen.map((line) => oneLine(redact(line))).filter(Boolean) };
}

function proposeFollowUp(engine: Engine, draft: Draft, earlier: Earlier, request: FollowUp): Proposal {
  const { id, origin, state, status } = earlier.run;
  const criteria = request.doneWhen.length > 0 ? request.doneWhen.flatMap(normaliseCriterion) : [request.goal];
  const checks = [...passedChecks(earlier), ...draft.checks];
  // What a phase's author ruled out stays ruled out.
  const last = state.flow.kind === 'phases' ? state.flow.proposals.findLast(({ drafts }) => !drafts)?.spec : undefined;
  const files = [origin.planPath, origin.progressPath].filter(
    (path) => earlier.records.has(path) || draft.files.paths.includes(path),
  );
  const spec = makeSpec({
    phase_id: `${request.of}-followup`,
    parent_plan_ref: last?.parent_plan_ref ?? origin.planPath,
    goal: request.goal,
    done_when: unique([...criteria, ...checks.map(checkLine)]),
    inputs: { files, memory_keys: [] },
    tools_allowed: last?.tools_allowed ?? defaultTools(sourceOf(engine, origin.repository).settings.mcp),
    tools_denied: last?.tools_denied,
    budget: engine.settings.budget,
  });
  const unpushed = status !== 'complete' && Object.keys(state.merged).length > 0;
  const warnings = unpushed ? [`This starts from ${origin.branch}, without any work that ${id} has not pushed.`] : [];
  const doubts = { doneWhenInferred: request.doneWhen.length === 0, vague: false, notForAgent: [], warnings };
  return { agent: 'executor', spec, ownChecks: checkCommands(criteria), doubts };
}

/** The checks that the pushed work passed, so that a follow-up cannot quietly break it. */
function passedChecks({ run: { state, status }, dispatches }: Earlier): string[] {
  if (!state.pushed || status !== 'complete') return [];
  const results =
    state.flow.kind === 'pipeline'
      ? (state.flow.verify?.checks ?? [])
      : dispatches.flatMap((dispatch) => (dispatch.state.at === 'returned' ? dispatch.state.outcome.checks : []));
  return results.filter(({ passed }) => passed).map(({ command }) => command);
}
