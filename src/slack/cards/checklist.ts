// A line for each phase, task or dispatch of a run.
import type { Stage } from '../../pipeline/state.ts';
import type { Shown } from '../../store/checkpoints.ts';
import type { Dispatch } from '../../store/dispatches.ts';
import type { Phases, Pipeline, RunTask } from '../../store/runs.ts';
import { brief, dollars, duration, join, md, type Safe } from '../text.ts';
import { iconOf, statusOf } from './result.ts';
import type { RunView } from './run.ts';

/** team-fix is a detour from these, and is shown only while it is taken. */
const STAGES: Stage[] = ['team-plan', 'team-prd', 'team-exec', 'team-verify'];

/** Past this many, rows at rest are gathered by state, so that all still fit. */
const SEPARATE_ROWS = 16;

type State = { icon: string; text: Safe; busy?: boolean };
type Row = State & { id: string; title: string; phaseId?: string; dispatch?: Dispatch };

const ENDED: Record<NonNullable<RunTask['ended']>, State> = {
  completed: { icon: '✅', text: md`completed` },
  mended: { icon: '🟡', text: md`had a fix round, not verified yet` },
  failed: { icon: '❌', text: md`failed` },
  skipped: { icon: '⏭️', text: md`skipped, as a task before it failed` },
};

export const doing = ({ text, since }: { text: string; since: number }, now: number): Safe =>
  md`${brief(text, 100)} (${duration(now - since)})`;

function stateOf(dispatch: Dispatch | undefined, { run, places, now }: RunView): State {
  if (!dispatch) return { icon: '▫️', text: md`not started` };
  const { state, meter } = dispatch;
  if (state.at === 'returned') return { icon: iconOf(state.outcome), text: statusOf(state.outcome) };
  if (run.status !== 'live' && run.status !== 'failed') return { icon: '⏹️', text: md`stopped` };
  if (state.at === 'held') return { icon: '✋', text: md`waits at ${brief(state.ask.name, 40)}`, busy: true };
  const place = places?.get(dispatch.id);
  if (place) return { icon: '⏳', text: md`waits for a free slot, number ${String(place)} in line` };
  if (!meter.activity) return { icon: '🔄', text: md`starting` };
  return { icon: '🔄', text: doing(meter.activity, now), busy: true };
}

type Planned = { id: string; title: string; phaseId?: string; ended?: State };

function plannedIn(flow: Phases | Pipeline): Planned[] {
  if (flow.kind === 'phases') {
    return flow.proposals.map(({ spec }) => ({ id: spec.phase_id, title: spec.goal, phaseId: spec.phase_id }));
  }
  return flow.tasks.map(({ id, title, worker, ended }) => ({
    id,
    title,
    phaseId: worker?.spec.phase_id,
    ended: ended && ENDED[ended],
  }));
}

/** Planned work, placed among the other dispatches where its first one started. */
function rowsOf(view: RunView): Row[] {
  const { run, dispatches } = view;
  const latest = new Map(dispatches.map((dispatch) => [dispatch.assignment.spec.phase_id, dispatch]));
  const planned = plannedIn(run.state.flow);
  const phaseIds = new Set(planned.map(({ phaseId }) => phaseId));
  const rows = planned.map(({ id, title, phaseId, ended }): Row => {
    const dispatch = phaseId === undefined ? undefined : latest.get(phaseId);
    return { id, title, phaseId, dispatch, ...(ended ?? stateOf(dispatch, view)) };
  });
  const others = [...latest]
    .filter(([phaseId]) => !phaseIds.has(phaseId))
    .map(([phaseId, dispatch]): Row => {
      const id = phaseId.replace(`${run.id}-`, '');
      return { id, title: '', dispatch, ...stateOf(dispatch, view) };
    });
  const first = [...latest.keys()].findIndex((phaseId) => phaseIds.has(phaseId));
  return others.toSpliced(first < 0 ? others.length : first, 0, ...rows);
}

const compact = new Intl.NumberFormat('en-US', { notation: 'compact' });

/** A tick says this already. */
const isPlainlyDone = (text: Safe) => /^completed?$/.test(text.plain);

function rowLine({ icon, id, title, text, dispatch }: Row, titleChars: number): Safe {
  const agent = dispatch && dispatch.assignment.agent !== id && brief(dispatch.assignment.agent, 30);
  const cost = !!dispatch?.meter.tokens && `${compact.format(dispatch.meter.tokens)} tokens, ${dollars(dispatch.usd)}`;
  const name = join([icon, md`*${brief(id, 40)}*`, brief(title, titleChars)], ' ');
  return join([name, !isPlainlyDone(text) && text, agent, cost], ' · ');
}

/** The card already has this row's title and cost, and its result or checkpoint. */
function onlyRow({ icon, text, dispatch }: Row): Safe {
  if (dispatch?.state.at !== 'working') return md``;
  return md`${icon} ${brief(dispatch.assignment.agent, 30)}: ${text}`;
}

/** Work that the checkpoint `below` proposes is not listed twice. */
export function checklist(view: RunView, below?: Shown): Safe[] {
  const all = rowsOf(view);
  if (all.length === 1 && view.run.state.flow.kind === 'phases') return all.map(onlyRow);
  const proposed = below?.kind === 'spec' ? below.proposals.map(({ spec }) => spec.phase_id) : [];
  const rows = all.filter(({ phaseId = '', dispatch }) => dispatch || !proposed.includes(phaseId));
  if (rows.length <= SEPARATE_ROWS) return [join(rows.map((row) => rowLine(row, 70)))];
  const resting = new Map<string, Row[]>();
  for (const row of rows.filter(({ busy }) => !busy)) {
    resting.set(row.text.plain, [...(resting.get(row.text.plain) ?? []), row]);
  }
  const gathered = [...resting].map(([state, group]) => {
    const ids = group.map(({ id }) => brief(id, 40));
    return md`${group[0]?.icon ?? ''} ${state}: ${join(ids, ', ')}`;
  });
  return [join(rows.filter(({ busy }) => busy).map((row) => rowLine(row, 30))), join(gathered)];
}

const MARKS: Partial<Record<Pipeline['team']['phase'], string>> = { failed: '✗', cancelled: '■' };

export function stageLine({ team }: Pipeline): Safe {
  const reached = team.phase_history.map(({ phase }) => phase);
  const current = [...reached, team.phase].findLast((phase) => phase.startsWith('team-')) ?? team.phase;
  const shown: string[] = current === 'team-fix' ? [...STAGES, current] : STAGES;
  const at = shown.indexOf(current);
  const stages = shown.map((stage, i) => {
    if (i > at) return stage;
    // What led to team-fix has not passed.
    if (i < at) return `${current === 'team-fix' && stage === 'team-verify' ? '✗' : '✓'} ${stage}`;
    return team.phase === 'complete' ? `✓ ${stage}` : md`*${MARKS[team.phase] ?? '▶'} ${stage}*`;
  });
  const { attempt, max_attempts } = team.fix_loop;
  return join(
    [join(stages, ' → '), attempt > 0 && `${current === 'team-fix' ? '' : 'after '}fix ${attempt} of ${max_attempts}`],
    ' · ',
  );
}
