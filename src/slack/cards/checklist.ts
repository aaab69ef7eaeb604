// A line for each phase, task or dispatch of a run.
import type { Stage } from '../../pipeline/state.ts';
import type { Dispatch } from '../../store/dispatches.ts';
import type { Phases, Pipeline } from '../../store/runs.ts';
import { brief, count, dollars, duration, join, md, type Safe } from '../text.ts';
import { STATUS_ICONS, statusOf } from './result.ts';
import type { RunView } from './run.ts';

const STAGES: Stage[] = ['team-plan', 'team-prd', 'team-exec', 'team-verify', 'team-fix'];

/** Past this many, rows at rest are gathered by state, so that all still fit. */
const SEPARATE_ROWS = 16;

type State = { icon: string; text: Safe; busy?: boolean };
type Row = State & { id: string; title: string; dispatch?: Dispatch };

const ENDED: Record<Pipeline['ended'][string], State> = {
  completed: { icon: '✅', text: md`completed` },
  mended: { icon: '✅', text: md`completed after a fix` },
  failed: { icon: '❌', text: md`failed` },
  skipped: { icon: '⏭️', text: md`skipped, as a task before it failed` },
};

export const doing = ({ text, since }: { text: string; since: number }, now: number): Safe =>
  md`${brief(text, 100)} (${duration(now - since)})`;

function stateOf(dispatch: Dispatch | undefined, { run, places, now }: RunView): State {
  if (!dispatch) return { icon: '▫️', text: md`not started` };
  const { state, meter } = dispatch;
  if (state.at === 'returned')
    return { icon: STATUS_ICONS[state.outcome.result.status], text: statusOf(state.outcome) };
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
  return flow.tasks.map(({ id, title }) => {
    const ended = Object.hasOwn(flow.ended, id) ? flow.ended[id] : undefined;
    return { id, title, phaseId: flow.workers[id]?.spec?.phase_id, ended: ended && ENDED[ended] };
  });
}

/** Planned work, placed among the other dispatches where its first one started. */
function rowsOf(view: RunView): Row[] {
  const { run, dispatches } = view;
  const latest = new Map(dispatches.map((dispatch) => [dispatch.assignment.spec.phase_id, dispatch]));
  const planned = plannedIn(run.state.flow);
  const phaseIds = new Set(planned.map(({ phaseId }) => phaseId));
  const rows = planned.map(({ id, title, phaseId, ended }): Row => {
    const dispatch = phaseId === undefined ? undefined : latest.get(phaseId);
    return { id, title, dispatch, ...(ended ?? stateOf(dispatch, view)) };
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

function rowLine({ icon, id, title, text, dispatch }: Row, titleChars: number): Safe {
  const agent = dispatch && brief(dispatch.assignment.agent, 30);
  const cost = !!dispatch?.meter.tokens && `${count(dispatch.meter.tokens, 'token')}, ${dollars(dispatch.usd)}`;
  return join([join([icon, md`*${brief(id, 40)}*`, brief(title, titleChars)], ' '), agent, text, cost], ' · ');
}

export function checklist(view: RunView): Safe[] {
  const rows = rowsOf(view);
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

export function stageLine({ team }: Pipeline): Safe {
  const visited = new Set(team.phase_history.map(({ phase }) => phase));
  const stages = STAGES.map((stage) => {
    if (stage === team.phase) return md`*▶ ${stage}*`;
    return visited.has(stage) ? `✓ ${stage}` : stage;
  });
  const { attempt, max_attempts } = team.fix_loop;
  return join([join(stages, ' → '), attempt > 0 && `fix ${attempt} of ${max_attempts}`], ' · ');
}
