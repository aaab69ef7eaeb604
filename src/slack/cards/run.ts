import { canUndo } from '../../runs/checkpoints/undo.ts';
import { rejectionStopsWork } from '../../runs/commands/cancel.ts';
import type { Checkpoint } from '../../store/checkpoints.ts';
import type { Dispatch } from '../../store/dispatches.ts';
import type { PullLink } from '../../store/pulls.ts';
import type { Run, RunStatus } from '../../store/runs.ts';
import type { Button } from '../actions.ts';
import { type Blocks, buttonRow, fit, type Message, message, note, type Part } from '../layout.ts';
import {
  brief,
  code,
  count,
  dollars,
  duration,
  join,
  listed,
  md,
  mention,
  named,
  quote,
  type Safe,
  trustedLink,
  when,
} from '../text.ts';
import { checklist, doing, stageLine } from './checklist.ts';
import {
  blocksWork,
  CHOICES,
  checkpointBlocks,
  type Frame,
  type Overflow,
  summaryOf,
  undoButton,
} from './checkpoint.ts';
import { pullLine } from './pull.ts';
import { phaseName, statusOf } from './result.ts';

export type RunView = {
  run: Run;
  pull?: PullLink;
  dispatches: Dispatch[];
  checkpoints: Checkpoint[];
  /** By the id of a dispatch that waits for a slot. */
  places?: Map<string, number>;
  now: number;
};
export type Drawn = { message: Message; overflows: Overflow[] };

const RECENT = 3;
const DOUBLE_CLICK_MS = 600;

/** For the notes and buttons that are drawn outside `fit`. */
const MARGIN_CHARS = 900;

const STATUSES: Record<RunStatus, { icon: string; label: string }> = {
  live: { icon: '🔄', label: 'Running' },
  complete: { icon: '✅', label: 'Complete' },
  failed: { icon: '❌', label: 'Failed' },
  rejected: { icon: '🚫', label: 'Rejected' },
  cancelled: { icon: '⏹️', label: 'Cancelled' },
  discarded: { icon: '🗑️', label: 'Cancelled and discarded' },
};

export type Listed = Pick<RunView, 'run' | 'checkpoints'>;

function blocking({ checkpoints }: Listed): Checkpoint[] {
  return checkpoints.filter((checkpoint) => checkpoint.status === 'open' && blocksWork(checkpoint));
}

export const statusInList = (one: Listed) =>
  one.run.status === 'live' && blocking(one).length > 0 ? { icon: '✋', label: 'Waiting' } : STATUSES[one.run.status];

/**
 * When the card may next be edited. Another checkpoint's buttons would appear where the last one's were, so they wait
 * until a double click is over.
 */
export function editableAt(view: RunView): number {
  if (blocking(view).length === 0) return 0;
  const clicks = view.checkpoints.flatMap(({ decision }) => (decision && decision.at <= view.now ? decision.at : []));
  return Math.max(0, ...clicks) + DOUBLE_CLICK_MS;
}

/** Whether the card shows a time that runs, or a place in the line. */
export const isTicking = ({ run, dispatches, places }: RunView): boolean =>
  run.status === 'live' &&
  (!!run.state.activity ||
    !!places?.size ||
    dispatches.some(({ state, meter }) => state.at === 'working' && meter.activity));

function standing(view: RunView, { settings }: Frame): { icon: string; label: Safe } {
  const { status, origin, cancelWanted } = view.run;
  const [first, ...others] = blocking(view);
  if (status !== 'live' && view.pull?.state === 'merged') return { icon: '🟣', label: md`Merged` };
  const unfinished = view.dispatches.some(
    ({ state, assignment }) =>
      !assignment.reviews && state.at === 'returned' && state.outcome.result.status !== 'complete',
  );
  if (status === 'complete' && view.run.state.flow.kind === 'phases' && unfinished) {
    return { icon: '🟡', label: md`Pushed, but unfinished` };
  }
  if (status !== 'live' || !first) {
    const { icon, label } = STATUSES[status];
    return { icon, label: md`${status === 'live' && cancelWanted ? 'Cancelling, once its push has ended' : label}` };
  }
  const requester = brief(origin.requester.name, 40);
  const approver = settings.approvers.otherThanRequester ? md`an approver other than ${requester}` : md`an approver`;
  const { shown } = first.ask;
  const needsReply = shown.kind === 'question' && !shown.offers.includes('grant') && !shown.offers.includes('retry');
  const who = needsReply ? md`an answer from ${requester} or a colleague` : approver;
  const stalled = shown.kind === 'trouble';
  return {
    icon: stalled ? '⚠️' : '✋',
    label: join(
      [
        stalled ? md`Stalled until ${who} retries` : md`Waiting for ${who}`,
        others.length > 0 && `${others.length} more in the thread`,
      ],
      ', ',
    ),
  };
}

const recordsLine = ({ branch, url }: NonNullable<Run['origin']['recordsAt']>) =>
  url ? trustedLink(url, 'Records') : md`records on ${code(branch)}`;

function facts({ run, dispatches, now }: RunView): Safe {
  const { origin, state } = run;
  const tokens = dispatches.reduce((sum, { meter }) => sum + meter.tokens, 0);
  const usd = dispatches.reduce((sum, dispatch) => sum + dispatch.usd, 0);
  const elapsedMs = (run.status === 'live' ? now : run.updatedAt) - run.createdAt;
  return join(
    [
      md`Run ${code(run.id)} for ${brief(origin.requester.name, 40)}`,
      md`${named(origin.repository)}: ${code(origin.branch)} from ${named(origin.baseBranch)}`,
      origin.recordsAt && recordsLine(origin.recordsAt),
      state.pushed && md`pushed ${state.pushed.commit.slice(0, 7)}`,
      tokens > 0 && `${count(tokens, 'token')}, ${dollars(usd)}`,
      dispatches.length > 0 && duration(elapsedMs),
      origin.request.autoApprove && 'auto-approve',
    ],
    ' · ',
  );
}

/** The latest result, and recent ones that left something open. The thread has all, and nothing is said twice. */
function results({ run, dispatches }: RunView, embedded: Checkpoint | undefined): Safe[] {
  const returned = dispatches.flatMap(({ assignment, state }) =>
    state.at === 'returned' ? { assignment, outcome: state.outcome } : [],
  );
  const shown = embedded?.ask.shown;
  const elsewhere = [
    run.status === 'live' ? undefined : run.state.reason,
    shown && ('summary' in shown ? shown.summary : 'situation' in shown ? shown.situation : undefined),
  ];
  return returned
    .toSorted((a, b) => a.outcome.at - b.outcome.at)
    .slice(-RECENT)
    .filter(
      ({ outcome: { result } }, i, recent) =>
        i === recent.length - 1 || result.status !== 'complete' || result.open_questions.length > 0,
    )
    .map(({ assignment: { agent, spec }, outcome }) => {
      const { summary, open_questions } = outcome.result;
      const asked = shown?.kind === 'question' ? shown.questions : [];
      const questions = open_questions.filter((question) => !asked.includes(question));
      const repeated = elsewhere.some((text) => text?.includes(summary));
      const said = join([!repeated && quote(summary), listed('Open questions', questions)]);
      const about = md`${named(agent)} on ${phaseName(run, spec.phase_id)}`;
      return said.plain ? md`*Result* of ${about}: ${statusOf(outcome)}\n${said}` : said;
    });
}

/** Only an edit of the card adds these mentions, and an edit notifies nobody. */
function decisions({ checkpoints }: RunView, isEdit: boolean): Safe {
  const decided = checkpoints.flatMap(({ ask, decision }) => (decision ? { name: ask.name, ...decision } : []));
  const recent = decided.toSorted((a, b) => a.at - b.at).slice(-RECENT);
  return join(
    recent.map(({ name, choice, by, at }) => {
      const who = isEdit && /^[UW][A-Z\d]+$/.test(by.id) ? mention(by.id) : brief(by.name, 40);
      return md`${CHOICES[choice].done} by ${who}: ${named(name.slice(0, 80))}, ${when(at)}`;
    }),
  );
}

export const cancelButton = ({ id, state }: Run, discard = false): Button => ({
  label: discard ? 'Discard' : 'Cancel',
  action: { do: 'cancel', run: id, resumedAt: state.resumedAt, discard },
  confirm: discard ? 'Work that is not pushed is deleted, and the run cannot be resumed.' : undefined,
});

export const resumeButton = ({ id }: Run): Button => ({ label: 'Resume', action: { do: 'resume', run: id } });

export const nextPhase = ({ status, state: { flow } }: Run) =>
  status === 'complete' && flow.kind === 'phases' ? flow.next : undefined;

function overview(view: RunView, frame: Frame, embedded?: Checkpoint): Part[] {
  const { run, dispatches, now } = view;
  const { flow, activity, reason } = run.state;
  const { icon, label } = standing(view, frame);
  const live = run.status === 'live';
  const nothingYet = dispatches.length === 0 && embedded?.ask.shown.kind === 'spec';
  return [
    join([md`*${brief(run.origin.title, 250)}*`, md`${icon} ${label}`, flow.kind === 'pipeline' && stageLine(flow)]),
    { note: facts(view) },
    view.pull ? pullLine(view.pull) : md``,
    quote(live ? '' : (reason ?? '')),
    ...(nothingYet ? [] : checklist(view, embedded?.ask.shown)),
    live && activity ? md`⚙️ ${doing(activity, now)}` : md``,
    ...results(view, embedded),
  ];
}

function headline(view: RunView, frame: Frame): Safe {
  const [first] = blocking(view);
  const { origin, id, status } = view.run;
  const state = (status !== 'live' || !first) && standing(view, frame).label;
  return join([brief(origin.title, 120), state, first && summaryOf(first), `run ${id}`], ' · ');
}

function controls({ run, checkpoints }: RunView): Blocks {
  const rejected = checkpoints.findLast((checkpoint) => canUndo(checkpoint) && rejectionStopsWork(checkpoint));
  const keepsWork = run.status === 'cancelled' || (run.status === 'failed' && !run.state.pushed);
  const next = nextPhase(run);
  return [
    ...(next ? note(md`Next open phase: *${brief(next.id, 40)}* ${brief(next.title, 150)}`) : []),
    ...buttonRow([
      run.status === 'live' && cancelButton(run),
      run.status === 'cancelled' && resumeButton(run),
      (run.status === 'live' || run.status === 'rejected') && rejected && undoButton(rejected),
      keepsWork && cancelButton(run, true),
      next && { label: 'Dispatch next phase', action: { do: 'next', run: run.id }, style: 'primary' },
    ]),
  ];
}

/** A run's one message in the channel. */
export function runCard(view: RunView, frame: Frame, isEdit: boolean): Drawn {
  const { run } = view;
  const [first] = blocking(view);
  const embedded = first && checkpointBlocks(first, run.origin, frame);
  const decided = fit([{ note: decisions(view, isEdit) }], frame.room * 0.06);
  const top = fit(overview(view, frame, first), frame.room - MARGIN_CHARS - decided.chars - (embedded?.chars ?? 0));
  // While the run moves there would be a file for every redraw, and each result is whole in the thread anyway.
  const text = run.status === 'live' ? undefined : top.whole;
  const key = `whole:${run.status}:${run.state.resumedAt}`;
  return {
    message: message(
      headline(view, frame),
      top.blocks,
      top.whole ? note(md`✂️ Shortened. The rest is in the thread.`) : [],
      decided.blocks,
      embedded ? [{ type: 'divider' }, ...embedded.blocks] : [],
      controls(view),
    ),
    overflows: [
      ...(embedded?.overflow ? [embedded.overflow] : []),
      ...(text ? [{ key, name: `run-${run.id}.txt`, title: 'The run, in full', text }] : []),
    ],
  };
}

/** The same at a glance, for one person. Decisions are left to the card. */
export function runStatus(view: RunView, frame: Frame, link: Safe): Message {
  const open = blocking(view).slice(0, RECENT).map(summaryOf);
  const parts = [...overview(view, frame), listed('Open', open), { note: decisions(view, false) }, link];
  return message(headline(view, frame), fit(parts, frame.room - MARGIN_CHARS).blocks, controls(view));
}
